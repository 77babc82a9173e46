"""The planner: `node` takes requests, and `pilot` turns frames into plans on a `worker` thread."""
