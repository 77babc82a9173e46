// The server holds the marks. This draws them, and sends each edit. Names only ever become text nodes.

const COLOURS = ["#22d3ee", "#f472d0", "#fde047", "#4ade80", "#fb923c", "#a99bff", "#ff6b6b", "#ffffff", "#6ea8ff"];
const SAYS = { here: "here", absent: "not here", other: "not this one" };
const LEAST_BOX = 6; // screen pixels; a shorter drag is a click
const GONE = "'configwm label' does not answer: see the terminal";
const $ = (id) => document.getElementById(id);

let state; // the server's objects, marks and doubts
let wanted; // the camera, episode and frame to show
let shown; // the frame on the screen, with its stored masks
let outlines = []; // the masks of the marks on that frame
let chosen = ""; // the object that a click marks
let renamed = ""; // the object whose name is being typed
let doubt = -1;
let problem = "";
let pending = 0; // requests that the segmenter may be working on
let saysOther = false;
let showsMasks = true;
let dragStart = null;

const sameEpisode = (a, b) => a.camera === b.camera && a.episode === b.episode;
const sameFrame = (a, b) => sameEpisode(a, b) && a.frame === b.frame;
const marksHere = () => state.marks.filter((mark) => shown && sameFrame(mark, shown.moment));
const isPlaced = (name) => state.marks.some((mark) => mark.name === name && mark.says === "here");
const colourOf = (name) => COLOURS[state.things.findIndex((it) => it.name === name) % COLOURS.length];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

// Talking to the server

async function request(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function get(route, { camera, episode, frame }) {
  return request(`${route}?${new URLSearchParams({ camera, episode, frame })}`);
}

// Run `work`, and show what goes wrong.
async function attempt(work) {
  pending += 1;
  drawNotice();
  try {
    await work();
  } catch (error) {
    problem = error.message;
  } finally {
    pending -= 1;
    draw();
  }
}

// Edits reach the server in the order in which they were made.
let lastEdit = Promise.resolve();
function edit(route, body = {}, then = () => {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const earlier = lastEdit;
  problem = "";
  lastEdit = attempt(async () => {
    await earlier;
    const before = state;
    state = await request(route, options);
    then(before);
    if (route !== "save") await loadOutlines();
  });
}

async function loadOutlines() {
  const [frame, version] = [shown, state];
  const isCurrent = () => frame === shown && version === state;
  let found = [];
  try {
    if (marksHere().some((mark) => mark.at.length)) found = await get("outlines", frame.moment);
  } finally {
    if (isCurrent()) outlines = found;
  }
}

// Frames that are scrubbed past while one is loading are skipped.
let isLoading = false;
async function go(changes) {
  const { camera, episode, frame } = { ...wanted, ...changes };
  wanted = { camera, episode, frame };
  if (isLoading) return;
  isLoading = true;
  for (let asked; asked !== wanted; ) {
    asked = wanted;
    problem = "";
    try {
      shown = await get("frame", asked);
      if (asked === wanted) asked = wanted = shown.moment;
    } catch (error) {
      [shown, problem] = [null, error.message];
    }
    outlines = [];
    draw();
  }
  isLoading = false;
  sessionStorage.setItem(location.pathname, JSON.stringify(wanted));
  if (marksHere().length) attempt(loadOutlines);
}

// What the user can do

function choose(name) {
  [chosen, problem] = [name, ""];
  draw();
}

function mark(says, at) {
  saysOther = false;
  if (chosen && shown) edit("mark", { ...shown.moment, name: chosen, says, at });
}

function unmarkHere() {
  for (const it of marksHere()) if (it.name === chosen) edit("unmark", it);
}

function undo() {
  edit("undo", {}, ({ changed }) => changed && !sameFrame(changed, wanted) && go(changed));
}

function rename(name, to) {
  if (renamed !== name) return;
  renamed = "";
  const index = state.things.findIndex((it) => it.name === name);
  edit("rename", { name, to }, () => (chosen = state.things[index].name));
}

function stepFrame(by) {
  if (shown) go({ frame: clamp(wanted.frame + by, 0, shown.count - 1) });
}

function stepEpisode(by) {
  const index = clamp(state.episodes.indexOf(wanted.episode) + by, 0, state.episodes.length - 1);
  go({ episode: state.episodes[index] });
}

function stepCamera() {
  const index = state.cameras.findIndex((it) => it.view === wanted.camera);
  go({ camera: state.cameras[(index + 1) % state.cameras.length].view });
}

function stepDoubt(by) {
  const count = state.doubts.length;
  if (!count) return;
  doubt = doubt < 0 && by < 0 ? count - 1 : (doubt + by + count) % count;
  chosen = state.things.find((it) => it.stored === state.doubts[doubt].name)?.name ?? chosen;
  go(state.doubts[doubt]);
}

function toggleOther() {
  saysOther = !saysOther;
  draw();
}

function toggleMasks() {
  showsMasks = !showsMasks;
  draw();
}

// Drawing

function element(tag, properties = {}, ...children) {
  const { colour, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  if (colour) node.style.setProperty("--colour", colour);
  node.append(...children);
  return node;
}

function iconButton(icon, label, onclick) {
  return element("button", { ariaLabel: label, title: label, onclick }, icon);
}

function assign(node, attributes) {
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return node;
}

function shape(tag, name, attributes) {
  const node = assign(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  node.style.setProperty("--colour", colourOf(name));
  node.dataset.name = name;
  return $("overlay").appendChild(node);
}

function rectangle([x1, y1, x2, y2]) {
  return { x: Math.min(x1, x2), y: Math.min(y1, y2), width: Math.abs(x2 - x1), height: Math.abs(y2 - y1) };
}

function draw() {
  if (!state) return drawNotice();
  if (!state.things.some((it) => it.name === chosen)) chosen = firstChoice();
  $("unsaved").textContent = state.edits ? `${state.edits} unsaved ${state.edits > 1 ? "changes" : "change"}` : "";
  $("undo").disabled = !state.edits;
  $("absent").disabled = $("other").disabled = !chosen;
  $("other").ariaPressed = saysOther;
  $("masks").ariaPressed = showsMasks;
  drawNotice();
  drawThings();
  drawDoubts();
  drawMarks();
  drawStage();
  drawTimeline();
}

function firstChoice() {
  const objects = state.things.map((it) => it.name).filter((name) => name !== "robot");
  return objects.find((name) => !isPlaced(name)) ?? objects[0] ?? "";
}

function drawNotice() {
  document.body.classList.toggle("busy", pending > 0);
  $("notice").className = problem ? "error" : "";
  $("notice").textContent = sentence(problem || advice());
}

function advice() {
  if (pending) return "working";
  if (!chosen) return "add a name for each object that the robot is to move";
  if (saysOther) return `click the thing that is not the ${chosen}`;
  const what = chosen === "robot" ? "part of the robot that touches things" : chosen;
  return `click the ${what}, or drag a box round it`;
}

// A list is rebuilt only when it differs, so that a click or the focus in it is not lost.
function fill(list, contents, rows) {
  const key = JSON.stringify(contents);
  if (list.dataset.key === key) return;
  list.dataset.key = key;
  list.replaceChildren(...rows());
}

function drawThings() {
  const notes = state.things.map(({ name }) => noteOn(name));
  fill($("things"), [state.things, notes, chosen, renamed], () =>
    state.things.map(({ name }, index) => {
      const row = element("li", { colour: colourOf(name), ariaCurrent: name === chosen });
      row.append(...(name === renamed ? [nameInput(name)] : thingButtons(name, notes[index])));
      return row;
    }),
  );
  $("things").querySelector("input")?.focus();
}

function noteOn(name) {
  if (marksHere().some((it) => it.name === name && it.says === "absent")) return SAYS.absent;
  if (isPlaced(name)) return "";
  return name === "robot" ? "optional" : "no mark";
}

function thingButtons(name, note) {
  const small = element("small", { className: note === "no mark" ? "missing" : "" }, note);
  return [
    element("button", { onclick: () => choose(name) }, element("i"), element("span", {}, name), small),
    iconButton("✎", `Rename ${name}`, () => {
      renamed = name;
      draw();
    }),
    iconButton("×", `Remove ${name}`, () => edit("remove", { name })),
  ];
}

function nameInput(name) {
  const input = element("input", { value: name, maxLength: 60, ariaLabel: "New name" });
  input.onblur = () => rename(name, input.value);
  input.onkeydown = ({ key }) => {
    if (key === "Escape") input.value = name;
    if (key === "Enter" || key === "Escape") input.blur();
  };
  return input;
}

function drawDoubts() {
  const [current, count] = [state.doubts[doubt], state.doubts.length];
  $("doubts").hidden = !count;
  $("doubt-count").textContent = current ? `${doubt + 1} of ${count}` : count;
  $("reason").textContent = sentence(current?.reason ?? "step through the frames in which a mask may be wrong");
  $("reason").className = current && sameEpisode(current, wanted) ? "current" : "";
}

function drawMarks() {
  const marks = state.marks.filter((it) => it.name === chosen);
  const current = marks.map((it) => sameFrame(it, wanted));
  $("marked").hidden = !marks.length;
  $("chosen").textContent = chosen;
  fill($("marks"), [marks, current], () =>
    marks.map((it, index) => {
      const camera = state.cameras.length > 1 ? state.cameras.find(({ view }) => view === it.camera)?.name : "";
      const place = element("span", {}, `${camera ?? it.camera} ${it.episode}:${it.frame}`);
      const visit = element("button", { onclick: () => go(it) }, place, element("small", {}, SAYS[it.says]));
      const remove = iconButton("×", "Remove this mark", () => edit("unmark", it));
      return element("li", { ariaCurrent: current[index] }, visit, remove);
    }),
  );
}

function drawStage() {
  $("overlay").replaceChildren();
  $("picture").style.display = shown ? "" : "none";
  if (!shown) return;
  const { width, height, picture } = shown;
  assign($("stage"), { viewBox: `0 0 ${width} ${height}` });
  assign($("picture"), { width, height, href: picture });
  if (!showsMasks) return;

  const pixel = 1 / $("stage").getScreenCTM().a;
  const marks = marksHere();
  const isOverruled = (name) => marks.some((it) => it.name === name && it.says !== "other");
  const stored = state.things
    .filter((it) => Object.hasOwn(shown.stored, it.stored) && !isOverruled(it.name))
    .map((it) => ({ name: it.name, says: "stored", path: shown.stored[it.stored] }));
  for (const { name, says, path } of [...stored, ...outlines].filter((it) => it.path)) {
    const box = shape("path", name, { d: path, class: name === chosen ? `${says} chosen` : says }).getBBox();
    const y = says === "other" ? box.y + box.height + 15 * pixel : Math.max(box.y - 6 * pixel, 14 * pixel);
    const label = shape("text", name, { x: box.x + box.width / 2, y, "font-size": 13 * pixel });
    label.textContent = says === "other" ? `not ${name}` : name;
  }
  for (const { name, says, at } of marks) {
    if (at.length === 2) shape("circle", name, { cx: at[0], cy: at[1], r: 4 * pixel, class: says });
    if (at.length === 4) shape("rect", name, rectangle(at));
  }
}

function drawTimeline() {
  const last = shown ? shown.count - 1 : 0;
  $("camera").value = wanted.camera;
  $("episode").value = wanted.episode;
  Object.assign($("frame"), { max: last, value: wanted.frame });
  $("position").value = shown ? `Frame ${shown.moment.frame} of ${last}` : "";
  const ticks = [...state.doubts, ...state.marks].filter((it) => sameEpisode(it, wanted));
  $("ticks").replaceChildren(
    ...ticks.map((it) => {
      const tick = element("i", { colour: it.says && colourOf(it.name) });
      tick.style.left = `${(100 * it.frame) / Math.max(last, 1)}%`;
      return tick;
    }),
  );
}

// The pointer and the keys

function inFrame({ clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform($("stage").getScreenCTM().inverse());
}

function placeOf(event) {
  const { x, y } = inFrame(event);
  return [clamp(x, 0, shown.width - 0.1), clamp(y, 0, shown.height - 0.1)].map((it) => Number(it.toFixed(1)));
}

function startDrag(event) {
  if (event.button !== 0 || !chosen || !shown) return;
  dragStart = event;
  $("stage").setPointerCapture(event.pointerId);
}

function drag(event) {
  if (dragStart && shown) assign($("band"), rectangle([...placeOf(dragStart), ...placeOf(event)]));
}

function endDrag(event) {
  const start = dragStart;
  cancelDrag();
  if (!start || !shown) return;
  const box = rectangle([...placeOf(start), ...placeOf(event)]);
  const { x, y } = inFrame(start);
  const says = saysOther ? "other" : "here";
  if (Math.min(box.width, box.height) * $("stage").getScreenCTM().a >= LEAST_BOX) {
    mark(says, [...placeOf(start), ...placeOf(event)]);
  } else if (x >= 0 && y >= 0 && x < shown.width && y < shown.height) {
    mark(says, placeOf(start));
  }
}

function cancelDrag() {
  dragStart = null;
  assign($("band"), rectangle([0, 0, 0, 0]));
}

const KEYS = {
  arrowleft: ({ shiftKey }) => stepFrame(shiftKey ? -10 : -1),
  arrowright: ({ shiftKey }) => stepFrame(shiftKey ? 10 : 1),
  arrowup: () => stepEpisode(-1),
  arrowdown: () => stepEpisode(1),
  backspace: unmarkHere,
  delete: unmarkHere,
  escape: () => (saysOther ? toggleOther() : cancelDrag()),
  c: stepCamera,
  m: toggleMasks,
  n: () => stepDoubt(1),
  o: toggleOther,
  p: () => stepDoubt(-1),
  x: () => mark("absent", []),
  z: undo,
};

function press(event) {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input:not([type=range])");
  const isTheBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  const thing = /^[1-9]$/.test(key) && state.things[key - 1];
  if (isTyping || isTheBrowsers || !$("saved").hidden || !(thing || KEYS[key])) return;
  event.preventDefault();
  if (thing) choose(thing.name);
  else KEYS[key](event);
}

function addThing(event) {
  event.preventDefault();
  edit("add", { name: $("name").value }, () => (chosen = state.things.at(-1).name));
  $("name").value = "";
}

async function start() {
  state = await request("state");
  $("dataset").textContent = `in ${state.dataset}`;
  $("cameras").hidden = state.cameras.length < 2;
  for (const { view, name } of state.cameras) $("camera").append(new Option(name, view));
  for (const number of state.episodes) $("episode").append(new Option(number));

  Object.assign($("stage"), { onpointerdown: startDrag, onpointermove: drag, onpointerup: endDrag });
  $("stage").onpointercancel = cancelDrag;
  $("add").onsubmit = addThing;
  $("undo").onclick = undo;
  $("save").onclick = () => edit("save", {}, () => ($("saved").hidden = false));
  $("absent").onclick = () => mark("absent", []);
  $("other").onclick = toggleOther;
  $("masks").onclick = toggleMasks;
  $("previous-doubt").onclick = () => stepDoubt(-1);
  $("next-doubt").onclick = () => stepDoubt(1);
  $("camera").onchange = ({ target }) => go({ camera: target.value });
  $("episode").onchange = ({ target }) => go({ episode: Number(target.value) });
  $("frame").oninput = ({ target }) => go({ frame: Number(target.value) });
  window.onkeydown = press;
  window.onresize = drawStage;

  await go(JSON.parse(sessionStorage.getItem(location.pathname)) ?? state.start);
  if (!chosen) $("name").focus();
}

attempt(start);
