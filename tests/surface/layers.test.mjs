// The core's shape, against the tables in docs/architecture.md.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { filesIn } from "./sources.mjs";

const core = filesIn(["core/src"], ".rs").map((file) => ({
  path: file.replace(/^core\/src\/|\.rs$/g, ""),
  code: fs
    .readFileSync(file, "utf8")
    .split(/^#\[cfg\(test\)\]\n.*mod \w+ \{/m)[0]
    .replace(/^\s*\/\/.*$/gm, ""),
}));

/** For each row of the table under a heading, the names in code type in each cell. */
function tableUnder(heading) {
  const page = fs.readFileSync("docs/architecture.md", "utf8");
  const section = page.split(`## ${heading}\n`)[1].split("\n## ")[0];
  const names = (cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, name]) => name);
  return section.match(/^\| `.*/gm).map((row) => row.split("|").slice(1).map(names));
}

const isIn = (path, places) => places.some((place) => path.startsWith(place));

/** The files outside these places whose code matches. */
function strays(pattern, places) {
  const matching = core.filter(({ code }) => pattern.test(code));
  assert.notEqual(matching.length, 0, `nothing matches ${pattern} any more`);
  return matching.map(({ path }) => path).filter((path) => !isIn(path, places));
}

/** Each table that a file's SQL names, and whether that writes to it. */
function tablesIn(code) {
  const texts = code.match(/"(?:[^"\\]|\\[^])*"/g) ?? [];
  const uses = /\b(DELETE FROM|INTO|(?<!DO )UPDATE|FROM|JOIN|IN)\s+([a-z_{}]+)\b(?!\()/g;
  return [...texts.join("\n").matchAll(uses)].map(([, verb, table]) => ({
    table,
    writes: !["FROM", "JOIN", "IN"].includes(verb),
  }));
}

test("a module imports only from those below it", () => {
  const rows = tableUnder("Layers");
  const rank = (name) => rows.findIndex(([modules]) => modules.includes(name));
  const upward = core.flatMap(({ path, code }) => {
    const own = path.split("/")[0];
    if (own === "lib") return [];
    assert.notEqual(rank(own), -1, `${own} is in no layer`);
    const paths = [...code.matchAll(/\bcrate::(\w+|\{[^}]*\})/g)];
    const names = paths.flatMap((found) => found[1].match(/\w+/g));
    const above = names.filter((name) => rank(name) !== -1 && rank(name) < rank(own));
    return above.map((name) => `${path} imports ${name}`);
  });
  assert.deepEqual(upward, []);
});

test("a table is written only by its owner, and read only by those listed", () => {
  const rows = tableUnder("Owners");
  const seen = new Set();
  const trespasses = core
    .filter(({ path }) => !isIn(path, ["store/"]))
    .flatMap(({ path, code }) =>
      tablesIn(code).flatMap(({ table, writes }) => {
        seen.add(table);
        const [, owner = [], readers = []] = rows.find(([tables]) => tables.includes(table)) ?? [];
        const isAllowed = isIn(path, writes ? owner : [...owner, ...readers]);
        return isAllowed ? [] : [`${path} ${writes ? "writes" : "reads"} ${table}`];
      }),
    );
  assert.deepEqual(trespasses, []);
  assert.deepEqual([...seen].sort(), rows.flatMap(([tables]) => tables).sort());
});

test("no owner of a table is handed all the services", () => {
  const owners = core.filter(({ code }) => tablesIn(code).length > 0);
  const greedy = owners.filter(({ code }) => /\b(Services|Access)\b/.test(code));
  assert.deepEqual(
    greedy.map(({ path }) => path),
    [],
  );
});

test("the holders get no methods from other files", () => {
  assert.deepEqual(strays(/^impl Services\b/m, ["services/mod"]), []);
  assert.deepEqual(strays(/^impl Access\b/m, ["services/access"]), []);
});

test("only readers and loaders know a plugin's format", () => {
  const knowing = ["package/", "store/format_", "sandbox/engine", "sandbox/event_loop", "hana/"];
  assert.deepEqual(strays(/\bProgram\b|\.program\b|\bModules\b/, knowing), []);
});

test("only the runtime names the HanaAgent module, and nothing hides dead code", () => {
  assert.deepEqual(strays(/\bcrate::hana\b/, ["hana/", "runtime/"]), []);
  assert.equal(core.filter(({ code }) => /allow\(dead_code/.test(code)).length, 0);
});

test("only the one check judges grants", () => {
  const showing = ["screens/", "runtime/offer", "tools/approval"];
  assert.deepEqual(
    strays(/(state [!=]= GrantState::|== Some\(GrantState::)/, ["registry/", ...showing]),
    [],
  );
});
