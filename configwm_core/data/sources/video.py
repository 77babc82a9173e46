"""Video files, alone or as a part of a LeRobot dataset."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.actions import ActionSpec
from configwm_core.arrays import WHOLE, Array, Crop, Image
from configwm_core.data.account import Account
from configwm_core.data.sources.tables import whole_step_s
from configwm_core.data.sources.take import Damaged, ImportSettings, Take, Video, frame_keys, sizes_of
from configwm_core.errors import InputError
from configwm_core.pixels import as_image, crop

# The format is never detected from the content, since a playlist could then name other files or hosts.
CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mp4", ".mkv": "matroska", ".webm": "matroska", ".avi": "avi"}


class VideoFile:
    """Its frames in the order in which they are shown. Opening it reads the file but decodes nothing."""

    def __init__(self, path: Path) -> None:
        import av

        self.path = path
        packets = []
        try:
            with self._open() as container:
                stream = container.streams.video[0]
                self.stated_frames: int = stream.frames  # 0 if the container does not say
                tick_s = float(stream.time_base)
                for packet in container.demux(stream):
                    if packet.size and not packet.is_corrupt:
                        packets.append((_tick(packet), zlib.crc32(packet), packet.is_discard))
        except (av.FFmpegError, IndexError):
            pass  # what was read before the damage is kept
        self.is_cut_short = bool(packets) and len(packets) < self.stated_frames
        shown = sorted(packet[:2] for packet in packets if not packet[2])
        if not shown:
            raise Damaged(path, f"the video is {'damaged, or is not a video' if path.exists() else 'missing'}")
        self._ticks, self.checksums = np.array(shown).T
        self.times = self._ticks * tick_s

    def frames(self, indices: Array | Sequence[int]) -> Iterator[Image | InputError]:
        """Those of some indices that never fall, turned upright."""
        ticks = self._ticks[list(indices)]
        decoded = self._timed(int(ticks[0]))
        shown_at, frame = -inf, None
        for tick in ticks:
            while shown_at < tick:
                shown_at, frame = next(decoded, (inf, None))
            if frame is None or shown_at > tick:
                yield InputError(f"{self.path} is damaged")
            else:
                yield as_image(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))

    def _timed(self, start: int) -> Iterator[tuple[float, Any]]:
        """Frames with their ticks. AVI stores only the order of decoding, so there they are counted from the first."""
        if self.path.suffix.lower() == ".avi":
            return zip(self._ticks, self._decode(self._ticks[0]), strict=False)
        return ((_tick(frame), frame) for frame in self._decode(start))

    def _decode(self, start: int) -> Iterator[Any]:
        """From the key frame before `start`. Damage smears every frame up to the next key frame, so those are lost."""
        import av

        with self._open() as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {"err_detect": "explode"}
            if start > self._ticks[0]:
                container.seek(start, stream=stream)
            is_sound = True
            try:
                for packet in container.demux(stream):
                    try:
                        frames = packet.decode()
                    except av.FFmpegError:
                        frames, is_sound = [], False
                    for frame in frames:
                        is_sound = (is_sound or frame.key_frame) and not frame.is_corrupt
                        if is_sound:
                            yield frame
            except av.FFmpegError:
                return

    def _open(self) -> Any:
        import av

        return av.open(str(self.path.absolute()), format=CONTAINERS.get(self.path.suffix.lower(), "mp4"))


def read_video(path: Path, settings: ImportSettings, account: Account) -> list[Take]:
    """A recording with no actions, which can be labelled but not trained on."""
    file, box = VideoFile(path), settings.crop or WHOLE
    if not np.ptp(file.times):
        raise Damaged(path, "the video has only one frame")
    if file.is_cut_short:
        account.note(path, "it is damaged or was cut short, and is read as far as it goes")
    keys = frame_keys(len(file.times), file.checksums, np.array(box))
    video = Video(file.times, keys, partial(_cropped, file, box))
    take = Take(
        name=f"{path.absolute().parent.name}/{path.name}",
        spec=ActionSpec(channels=(), step_s=settings.step_s or round(whole_step_s(_rate(file.times)), 5)),
        video=video,
        actions=np.zeros((len(file.times) - 1, 0)),
        commands=np.zeros((0, 2)),
        sizes=sizes_of({"camera": video}),
    )
    return [take]


def _rate(times: Array) -> float:
    """Frames a second, apart from gaps. One interval would not do, since Matroska rounds to milliseconds."""
    intervals = np.diff(np.unique(times))
    return float(1 / intervals[intervals < 1.5 * np.median(intervals)].mean())


def _cropped(file: VideoFile, box: Crop, indices: Sequence[int]) -> Iterator[Image | InputError]:
    for picture in file.frames(indices):
        yield picture if isinstance(picture, InputError) else crop(picture, box)


def _tick(item: Any) -> int:
    """When a packet or frame is shown, in its stream's time base."""
    return int((item.dts or 0) if item.pts is None else item.pts)
