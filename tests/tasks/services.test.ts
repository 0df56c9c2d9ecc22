import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { hubFile } from "../../data/remote.js";
import { run } from "../../index.js";
import { fileOf, gpqaCsv, load, serve, useTool } from "../support/benchmarks.js";
import { folderWith } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";

afterEach(() => void vi.unstubAllEnvs());

describe("the hub", () => {
  const source = { repo: "some/data", file: "a dir/rows.jsonl", revision: "a".repeat(40) };
  const fetchIt = () => hubFile(source, () => {});
  async function hub(listener) {
    const requests = [];
    const url = await serve((request, response) => listener(request, response, requests.push(request)));
    vi.stubEnv("HF_ENDPOINT", url);
    vi.stubEnv("HF_HUB_OFFLINE", "");
    vi.stubEnv("HF_HOME", folderWith());
    vi.stubEnv("HF_HUB_CACHE", folderWith());
    vi.stubEnv("PROMPTGRID_CACHE", folderWith());
    return requests;
  }

  test("a file is fetched once, and the token does not follow a redirect to storage", async () => {
    const storage = await serve((request, response) => response.end(`token: ${request.headers.authorization}`));
    const requests = await hub((_request, response) => response.writeHead(302, { location: storage }).end());
    vi.stubEnv("HF_TOKEN", "hf_madeup");
    const [path, again] = await Promise.all([fetchIt(), fetchIt()]);
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    expect([again, await fetchIt()]).toEqual([path, path]);
    expect(readFileSync(path, "utf8")).toBe("token: undefined");
    expect(requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
      [`/datasets/some/data/resolve/${source.revision}/a%20dir/rows.jsonl`, "Bearer hf_madeup"],
    ]);
  });

  test("the token that `hf auth login` saved is sent, and a rate limit is waited out", async () => {
    let opensAt = 0;
    const requests = await hub((_request, response) => {
      opensAt ||= Date.now() + 1900;
      return Date.now() < opensAt
        ? response.writeHead(429, { ratelimit: '"resolvers";r=0;t=2' }).end()
        : response.end("ok");
    });
    vi.stubEnv("HF_HOME", folderWith({ token: "hf_saved\n" }));
    expect(readFileSync(await fetchIt(), "utf8")).toBe("ok");
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer hf_saved", "Bearer hf_saved"]);
  });

  test("a broken download continues where it stopped", async () => {
    const requests = await hub((request, response, count) => {
      const from = Number(/\d+/.exec(request.headers.range ?? "0")[0]);
      if (count > 1) return response.writeHead(from ? 206 : 200).end("0123456789".slice(from));
      response.writeHead(200, { "content-length": 10 }).write("0123");
      setTimeout(() => response.destroy(), 1000);
    });
    expect(readFileSync(await fetchIt(), "utf8")).toBe("0123456789");
    expect(requests[1].headers.range).toBe("bytes=4-");
  });

  test.each([
    [401, { "x-error-code": "GatedRepo" }, /is gated\. Accept its terms at .*some\/data and set HF_TOKEN/],
    [404, { "x-error-code": "EntryNotFound" }, /has no a dir\/rows\.jsonl of some\/data/],
    [429, { "retry-after": "900" }, /wait of 900 s.*hf auth login/],
    [503, {}, /Cannot download .*HTTP 503/],
    [200, { "content-type": "text/html" }, /a web page came in its place/],
  ])("status %i %j is explained", async (status, headers, message) => {
    await hub((_request, response) => response.writeHead(status, headers).end("<html>"));
    const error = await fetchIt().catch((thrown) => thrown);
    expect(error).toMatchObject({ exitCode: 2, message: expect.stringMatching(message) });
    expect(error.message).toContain("--data");
  });

  test("offline, it uses Hugging Face's own cache or says what is missing", async () => {
    const requests = await hub((_request, response) => response.end());
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    await expect(fetchIt()).rejects.toThrow(/not cached, and HF_HUB_OFFLINE is set/);
    vi.stubEnv(
      "HF_HUB_CACHE",
      folderWith({ [`datasets--some--data/snapshots/${source.revision}/${source.file}`]: "kept" }),
    );
    expect(readFileSync(await fetchIt(), "utf8")).toBe("kept");
    expect(requests).toEqual([]);
  });

  test("tasks load from pinned revisions", async () => {
    const bfcl = (url: string) => {
      const id = `${/v3_(\w+)\.json/.exec(url)[1]}_0`;
      const question = { id, question: [[{ role: "user", content: id }]], function: [{ name: "f", parameters: {} }] };
      return JSON.stringify(url.includes("possible_answer") ? { id, ground_truth: [{ f: {} }] } : question);
    };
    const requests = await hub(({ url }, response) => response.end(url.includes("gpqa") ? gpqaCsv(198) : bfcl(url)));
    const { splits } = await load("gpqa", {});
    expect([splits.train.length, splits.validation.length, splits.test]).toEqual([48, 50, splits.all.slice(0, 100)]);
    expect((await load("bfcl", {})).splits.all).toEqual([
      "simple_0",
      "multiple_0",
      "parallel_0",
      "parallel_multiple_0",
    ]);
    expect(requests.map(({ url }) => /\/resolve\/[0-9a-f]{40}\//.test(url))).toEqual(Array(9).fill(true));
  });

  test("hotpotqa and math read the hub's Parquet layouts", async () => {
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const [folder, db] = [folderWith(), await (await DuckDBInstance.create()).connect()];
    await db.run(`COPY (SELECT 'a1' AS id, 'Where?' AS question, 'Oslo' AS answer,
      {'title': ['Oslo'], 'sentences': [['Oslo is a city.', ' It is old.']]} AS context) TO '${folder}/hotpot' (FORMAT parquet)`);
    await db.run(`COPY (FROM (VALUES ('One?', 'Level 5', 'Precalculus', '\\boxed{1}'), ('Two?', 'Level 4', 'Precalculus', '\\boxed{2}'),
      ('Three?', 'Level 5', 'Algebra', '\\boxed{3}')) t(problem, level, type, solution)) TO '${folder}/math' (FORMAT parquet)`);
    await hub(({ url }, response) =>
      response.end(readFileSync(join(folder, url.includes("hotpot") ? "hotpot" : "math"))),
    );
    expect((await load("math", {})).rows).toMatchObject([{ problem: "One?", answer: "1" }]);
    const hotpot = await load("hotpotqa", { wikipedia: "offline" });
    expect(await useTool(hotpot, "wikipedia_page", { title: "oslo" })).toBe("Oslo is a city. It is old.");
  });
});

describe("Wikipedia", () => {
  const context = [
    ["Oslo", ["Oslo is the capital of Norway.", " It lies on a fjord.", " It is old."]],
    ["Bergen", ["Bergen is a rainy city in Norway."]],
  ];
  const data = () => fileOf([{ _id: "a1", question: "Capital of Norway?", answer: "Oslo", context }]);

  /** The parts of MediaWiki's Action API that the client uses, in format version 2. */
  async function wikipedia() {
    const site = { requests: [], fault: undefined, text: `One. Two. Three. ${"x".repeat(5000)}`, url: "" };
    const pageOf = (title: string, short: boolean) => {
      if (title === "Mercury")
        return { title, pageprops: { disambiguation: "" }, links: [..."ABCDE"].map((title) => ({ ns: 0, title })) };
      if (!["Oslo", "Christiania"].includes(title)) return { ns: 0, title, missing: true };
      return { pageid: 1, ns: 0, title: "Oslo", extract: short ? "One. Two." : site.text };
    };
    const base = await serve((request, response) => {
      const query = Object.fromEntries(new URL(request.url, "http://127.0.0.1").searchParams);
      site.requests.push({ ...query, agent: request.headers["user-agent"] });
      const fault = site.fault?.();
      if (fault) return response.writeHead(fault.status, { "retry-after": "0" }).end(JSON.stringify(fault.body ?? {}));
      const search = query.srsearch === "nothing" ? [] : [{ title: "Oslo" }, { title: "Mercury" }];
      const found = query.list === "search" ? { search } : { pages: [pageOf(query.titles, query.exsentences === "2")] };
      response.end(JSON.stringify({ batchcomplete: true, query: found }));
    });
    vi.stubEnv("PROMPTGRID_CACHE", folderWith());
    site.url = `${base}/w/api.php`;
    return site;
  }

  test("searches and pages", async () => {
    const site = await wikipedia();
    const task = await load("hotpotqa", { data: data(), wikipedia: site.url });
    const page = (title: string) => useTool(task, "wikipedia_page", { title });
    const search = (query: string, top_k?: number) => useTool(task, "wikipedia_search", { query, top_k });
    expect(await search("a & b")).toBe("- Oslo: One. Two.\n- Mercury: a disambiguation page. Options: A; B; C");
    expect(await search("a & b", 1)).toBe("- Oslo: One. Two.");
    expect(await search("nothing")).toBe("No page matches that query.");
    expect(await page("Oslo")).toBe(`${site.text.slice(0, 4000)}...`);
    expect(await page("Mercury")).toBe('ERROR: "Mercury" is a disambiguation page. Options: A; B; C; D; E');
    for (const title of ["Atlantis", "Oslo|Bergen"]) expect(await page(title)).toMatch(/^ERROR: there is no page/);
    site.fault = () => ({
      status: 200,
      body: { error: { code: "cirrussearch-regex-syntax-error", info: "Bad pattern." } },
    });
    expect(await search("insource:/(/")).toBe("ERROR: the search was refused: Bad pattern.");
    expect(site.requests[0]).toMatchObject({ action: "query", formatversion: "2", srsearch: "a & b" });
    expect(site.requests[0].agent).toContain("promptgrid");
  });

  test("a later job sees the page as it first was, under any of its titles", async () => {
    const site = await wikipedia();
    const read = async (title: string) =>
      useTool(await load("hotpotqa", { data: data(), wikipedia: site.url }), "wikipedia_page", { title });
    const first = await read("Oslo");
    site.text = "Edited.";
    expect([await read("Oslo"), await read("Christiania")]).toEqual([first, first]);
    expect(site.requests).toHaveLength(2);
  });

  test.each([{ status: 429 }, { status: 200, body: { error: { code: "cirrussearch-too-busy-error" } } }])(
    "an outage (%j) pauses the run without buying it again, and is never a score",
    async (fault) => {
      const site = await wikipedia();
      const model = await scriptedModel(({ messages }) =>
        messages.at(-1).role === "tool"
          ? `Answer: ${/- (\w+)/.exec(messages.at(-1).content)?.[1]}`
          : { content: "", calls: [{ name: "wikipedia_search", arguments: { query: "capital" } }] },
      );
      const options = {
        dataset: "hotpotqa",
        task: { data: data(), wikipedia: site.url },
        model: "m",
        taskEndpoints: [model.url],
        outDir: folderWith(),
      };
      site.fault = () => fault;
      await expect(run(options)).rejects.toMatchObject({
        exitCode: 3,
        message: expect.stringContaining("Wikipedia cannot be reached"),
      });
      expect(model.requests).toHaveLength(1);
      let faults = 2;
      site.fault = () => faults-- > 0 && fault;
      expect((await run(options)).rollouts[0].score).toBe(1);
    },
  );

  test("offline, it searches the dataset's own paragraphs", async () => {
    const task = await load("hotpotqa", { data: data(), wikipedia: "offline" });
    expect(await useTool(task, "wikipedia_search", { query: "Norway's capital" })).toBe(
      "- Oslo: Oslo is the capital of Norway. It lies on a fjord.\n- Bergen: Bergen is a rainy city in Norway.",
    );
    expect(await useTool(task, "wikipedia_page", { title: "Paris" })).toMatch(/^ERROR: there is no page/);
    expect(task.identity).not.toEqual((await load("hotpotqa", { data: data() })).identity);
  });
});
