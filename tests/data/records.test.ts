import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { z } from "zod";
import { membersOf } from "../../data/json-text.js";
import { readRecords } from "../../data/records.js";
import { GridFile } from "../../resolve/grid.js";
import { readText, readYaml } from "../../system/input.js";
import { folderWith } from "../support/cli.js";

const folder = folderWith();
const save = (name: string, content: string | Uint8Array) => {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
};
const records = async (path: string, columns: string[] = []) => {
  const all = [];
  for await (const record of readRecords(path, columns)) all.push(record);
  return all;
};
const cells = async (name: string, content: string | Uint8Array, columns: string[] = []) =>
  (await records(save(name, content), columns)).map((record) => record.cells);

const CLEAN = 'id,text,price\n007,"Café, “large”",1.50\n8,5 €; or less,2\n';
const ROWS = [
  { id: "007", text: "Café, “large”", price: "1.50" },
  { id: "8", text: "5 €; or less", price: "2" },
];
const SEMICOLONS = 'id;text;price\n007;Café, “large”;1.50\n8;"5 €; or less";2\n';
const utf16 = (text: string, order = "le") => iconv.encode(text, `utf-16${order}` as "utf-16le");

test.each<[string, string | Uint8Array]>([
  ["clean", CLEAN],
  ["a byte-order mark", `\ufeff${CLEAN}`],
  ["UTF-16", utf16(`\ufeff${CLEAN}`)],
  ["big-endian UTF-16", utf16(`\ufeff${CLEAN}`, "be")],
  ["Windows-1252", iconv.encode(CLEAN, "windows-1252")],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR", CLEAN.replaceAll("\n", "\r")],
  ["gzip", gzipSync(CLEAN)],
  ["semicolons", SEMICOLONS],
  ["a sep= line", `sep=;\n${SEMICOLONS}`],
  ["tabs", "id\ttext\tprice\n007\tCafé, “large”\t1.50\n8\t5 €; or less\t2"],
  ["spaces after commas", 'id, text, price\n007, "Café, “large”", 1.50\n8, 5 €; or less, 2\n'],
  ["a title", `Prices, spring\n\n${CLEAN}`],
  ["a title padded by a spreadsheet", `Prices;;\nExported:;today;\n;;\n${SEMICOLONS}`],
  ["empty rows and columns", `\n${CLEAN.replaceAll("\n", ",,\n,,,,\n\n")}`],
  ["an index column", ',id,text,price\n0,007,"Café, “large”",1.50\n1,8,5 €; or less,2\n'],
  ["a repeated header", CLEAN.replace("\n8", "\nid,text,price\n8")],
])("a table with %s reads as the clean one", async (_name, content) => {
  expect(await cells("t.csv", content)).toEqual(ROWS);
  expect(await cells("t.csv", content, ["ID", "Text"])).toEqual(ROWS);
});

const LINES = ROWS.map((row) => JSON.stringify(row));
test.each<[string, string | Uint8Array]>([
  ["t.jsonl", `\ufeff${LINES.join("\r\n\r\n")}`],
  ["t.jsonl", utf16(`\ufeff${LINES.join("\n")}`)],
  ["t.jsonl", iconv.encode(LINES.join("\n"), "windows-1252")],
  ["t.jsonl.gz", gzipSync(LINES.join("\n"))],
  ["t.json", LINES.join("\n")],
  ["t.json", JSON.stringify(ROWS, null, 2)],
  ["t.json", JSON.stringify({ version: 1, data: ROWS })],
  ["t.jsonl", ROWS.map((row) => JSON.stringify(row, null, 2)).join("\n")],
  ["blob", LINES.join("\n")],
])("JSON rows in %s, form %#", async (name, content) => {
  expect(await cells(name, content)).toEqual(ROWS);
});

test("a row keeps its own text, however long its line", async () => {
  const line = `{"n": 5.0, "big": 12345678901234567890, "pad": "${"é".repeat(2 ** 21)}"}`;
  const [, second] = await records(save("long.jsonl", `{}\n${line}\n`));
  expect(second.raw === line).toBe(true);
  expect([...membersOf(line).values()].slice(0, 2)).toEqual(["5.0", "12345678901234567890"]);
});

test("Parquet cells read as their writer saw them", async () => {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const database = await (await DuckDBInstance.create()).connect();
  const path = join(folder, "t.parquet");
  await database.run(`COPY (SELECT i, '007' AS code, 1.50::DECIMAL(4,2) AS price, 0.1::FLOAT AS share,
    9007199254740993::BIGINT AS big, DATE '2024-02-29' AS day, [{k: 1::BIGINT}] AS list, NULL AS nothing FROM range(5000) t(i))
    TO '${path}' (COMPRESSION zstd, ROW_GROUP_SIZE 2048)`);
  const all = await records(path);
  expect(all.map((record) => record.cells.i)).toEqual([...all.keys()]);
  expect(all[4999].cells).toEqual({
    i: 4999,
    code: "007",
    price: "1.50",
    share: 0.1,
    big: "9007199254740993",
    day: "2024-02-29",
    list: [{ k: 1 }],
    nothing: null,
  });
});

test.each<[string, string | Uint8Array, RegExp]>([
  ["t.csv", 'q,a\n"two\nlines",x\none, two,three\nb,c\nd,e\n', /line 4: this row has 3 cells.*double quotes/],
  ["t.csv", "q,a,\nx,y,\none, two,three,\nb,c,\n", /line 3: this row has 3 cells, but the header has 2/],
  ["t.tsv", 'q\ta\n"Open\tx\nsay "hi" now\ty\n', /line 2: a cell opens with "/],
  ["t.csv", Buffer.from("q,a\nx\0,y\n"), /is not a text file/],
  [
    "t.csv",
    Buffer.concat([Buffer.from("q,a\né,x\n"), Buffer.from("é,y\n", "latin1")]),
    /line 3: this text is in another encoding/,
  ],
  ["t.csv", "PK\x03\x04", /no Excel workbook that can be read/],
  ["t.jsonl", '{"q":1}\n{"q":2}\n\n{"q":', /line 4: this is not valid JSON/],
  ["t.jsonl", '{"q":1\n{"q":2}\n', /line 1: this is not valid JSON/],
  ["t.json", '[\n{"q":1},\n{"q":2}', /cut short/],
  ["t.json", '[\n{"q":[1]},\n{"q":[2]', /cut short|not valid JSON/],
  ["t.json", '[\n{"q":1},\n7]', /line 3 \(row 2\): a row must be an object/],
  ["t.jsonl.gz", gzipSync(LINES.join("\n")).subarray(0, 40), /damaged or cut short/],
  ["t.parquet", "version https://git-lfs.github.com/spec/v1\n", /git lfs pull/],
])("a faulty %s is refused with its place, case %#", async (name, content, message) => {
  await expect(cells(name, content)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(message),
  });
});

test("any table survives being written and read", async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'ab 0,;\t"\né|'), maxLength: 8 });
  const rows = fc.array(fc.tuple(cell, cell), { minLength: 1, maxLength: 5 });
  const property = fc.asyncProperty(
    rows,
    fc.constantFrom(",", ";", "\t"),
    fc.boolean(),
    async (body, delimiter, hint) => {
      const quote = (text: string) =>
        /["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
      const table = [["n", "q", "a"], ...body.map((row, n) => [String(n), ...row])];
      const text = table.map((row) => row.map(quote).join(delimiter)).join("\r\n");
      expect(await cells("p.csv", text, hint ? ["q", "a"] : [])).toEqual(
        body.map(([q, a], n) => ({ n: String(n), q, a })),
      );
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 150 });
});

test("any JSON rows survive, in any layout", async () => {
  const rows = fc.array(fc.record({ q: fc.jsonValue({ maxDepth: 2 }), s: fc.constantFrom("\\", '"]},', "") }), {
    maxLength: 4,
  });
  const property = fc.asyncProperty(rows, fc.nat(2), fc.boolean(), async (given, indent, list) => {
    const text = list
      ? JSON.stringify(given, null, indent)
      : given.map((row) => JSON.stringify(row, null, indent)).join("\n");
    expect(await cells("p.json", text)).toEqual(JSON.parse(JSON.stringify(given)));
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
});

test("text and settings read alike however they were saved", () => {
  const text = "prompt: |\n  Café “x”\n  two\n";
  const crlf = text.replaceAll("\n", "\r\n");
  for (const content of [text, `\ufeff${crlf}`, utf16(`\ufeff${crlf}`), iconv.encode(crlf, "windows-1252")]) {
    expect(readText(save("s.yaml", content))).toBe(text);
    expect(readYaml(join(folder, "s.yaml"), z.object({ prompt: z.string() }))).toEqual({ prompt: "Café “x”\ntwo\n" });
  }
});

test.each([
  ["protocol:\n  budgt: 5\n", 'line 2: protocol.budgt: there is no such key. Did you mean "budget"?'],
  [
    "models:\n  m:\n    id: m\n    apiKeyEnv: K\n",
    'line 4: models.m.apiKeyEnv: there is no such key. Did you mean "api_key_env"?',
  ],
  ["models:\n  m: { id: 1.10 }\n", "line 2: models.m.id: expected text, but found 1.1. Put quotes round it."],
  ["models:\n  m: { id: m, endpoints: [localhost:8000] }\n", '"localhost:8000" is not a URL'],
  [
    "studies:\n  s:\n    methods: [a]\n    dataset: [b]\n",
    'line 4: studies.s.dataset: there is no such key. Did you mean "datasets"?',
  ],
  ["protocol:\n\tbudget: 5\n", "line 2: YAML does not allow tabs"],
  ["models: {}\nmodels: {}\n", "line 2: this key is given twice"],
])("a slip in a grid names its line and its fix, case %#", (text, message) => {
  expect(() => readYaml(save("grid.yaml", text), GridFile)).toThrow(message);
});

test("a missing file suggests its neighbour", () => {
  save("tickets.csv", "");
  expect(() => readText(join(folder, "ticket.csv"))).toThrow('Did you mean "tickets.csv"?');
});
