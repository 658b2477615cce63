// What the plugin has stored, logged and been refused.

import { box, button, byId, clock, redraw } from "./dom.js";
import { act } from "./server.js";

/** @param {PluginState} plugin */
export function showInspector({ data, keyCount, logs, grants, denials }) {
  redraw(byId("data"), [data, keyCount], () => [
    ...data.map(([key, json]) => {
      const remove = button("×", "quiet", () => act({ type: "deleteData", key }));
      remove.ariaLabel = `Delete ${key}`;
      return box("row", box("entry", box("key", key), box("value", json)), remove);
    }),
    keyCount > data.length && box("row faint", `and ${keyCount - data.length} more`),
  ]);

  const log = byId("logs");
  const wasAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  const lines = () =>
    logs.map(({ timeMs, level, text }) =>
      box(`row ${level}`, box("faint", clock(timeMs)), box("line", text)),
    );
  if (redraw(log, logs, lines) && wasAtEnd) log.scrollTop = log.scrollHeight;

  redraw(byId("grants"), [grants, denials], () => {
    const states = new Map(denials.map(({ target }) => [target, "not granted"]));
    for (const { name, state } of grants) states.set(name, state);
    return [...states].map(([name, state]) => {
      const refusals = denials.filter(({ target }) => target === name);
      const [label, type] = state === "granted" ? ["Revoke", "revoke"] : ["Grant", "grant"];
      const change = button(label, "", () =>
        act({ type, name }).catch((thrown) => alert(thrown.message)),
      );
      change.ariaLabel = `${label} ${name}`;
      const last = refusals.at(-1);
      const history = last ? ` · refused ${refusals.length}×, last at ${clock(last.timeMs)}` : "";
      const detail = box(state === "granted" ? "faint" : "warn", state + history);
      const words = grants.find((grant) => grant.name === name)?.description;
      return box(
        "row",
        box("entry", box("key", words ? `${name}: ${words}` : name), detail),
        change,
      );
    });
  });
}
