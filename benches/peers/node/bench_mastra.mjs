// Mastra. Usage: bench_mastra.mjs WORKLOAD SIZE. Samples as the Rust harness does.
// Schemas are z.any(), so no time goes to checking data. Only `durable` has a store.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

process.env.MASTRA_TELEMETRY_DISABLED = "1";
const { createStep, createWorkflow } = await import("@mastra/core/workflows");
const { z } = await import("zod");

const [workload, size] = [process.argv[2], Number(process.argv[3])];
const manifest = new URL("node_modules/@mastra/core/package.json", import.meta.url);
const { version } = JSON.parse(fs.readFileSync(manifest, "utf8"));
const SKEW = [[100, 10, 100, 10], [10, 100, 10, 100]];

const now = () => performance.now() / 1000;
const range = (count) => Array.from({ length: count }, (_, i) => i);
const procField = (file, field) =>
  Number(fs.readFileSync(`/proc/self/${file}`, "utf8").match(`${field}\\s+(\\d+)`)[1]);

async function timed(work) {
  const [written, cpu, start] = [procField("io", "wchar:"), process.cpuUsage(), now()];
  const out = await work();
  const [wall, used] = [now() - start, process.cpuUsage(cpu)];
  return [out, { wall, cpu: (used.user + used.system) / 1e6, written: procField("io", "wchar:") - written }];
}

async function measure(once) {
  const budget = Number(process.env.PEERS_BUDGET ?? 0.4);
  let start = now();
  let samples = [await once()];
  if (samples[0].wall < 1.5) {
    while (now() - start < 0.6) await once(); // longer than the others, for the JIT
    [samples, start] = [[], now()];
    while (samples.length < 3 || (samples.length < 5000 && now() - start < budget)) samples.push(await once());
  }
  samples.sort((a, b) => a.wall - b.wall);
  const mid = samples[samples.length >> 1];
  const cpu = samples.map((s) => s.cpu).sort((a, b) => a - b)[samples.length >> 1];
  let extra =
    `cpu_s=${cpu.toFixed(9)} min_s=${samples[0].wall.toFixed(9)} samples=${samples.length}` +
    ` us_per_unit=${((mid.wall * 1e6) / size).toFixed(3)}` +
    ` peak_rss_mb=${(procField("status", "VmHWM:") / 1024).toFixed(1)}`;
  if (mid.disk) extra += ` steps_per_s=${Math.round(size / mid.wall)} disk_bytes=${mid.disk} written_bytes=${mid.written}`;
  console.log(["mastra", version, workload, size, mid.wall.toFixed(9), extra].join("\t"));
}

const measureRun = (work, want) =>
  measure(async () => {
    const [out, sample] = await timed(work);
    assert.deepEqual(out, want);
    return sample;
  });

function payload(rows) {
  return range(rows).map((id) => {
    const digits = String(id).padStart(6, "0");
    return { id, name: `row-${digits}`, ok: id % 2 === 0, tags: ["a", "b", "c"], text: `${digits} lorem ipsum `.repeat(49) };
  });
}

const any = { inputSchema: z.any(), outputSchema: z.any() };
const flow = (id) => createWorkflow({ id, ...any });
const step = (id, body) => createStep({ id, ...any, execute: async ({ inputData }) => body(inputData) });
const chainOf = (id, bodies) => bodies.reduce((w, body, i) => w.then(step(`${id}${i}`, body)), flow(id)).commit();
const addOne = (item) => ({ ...item, n: item.n + 1 });
const join = step("join", Object.values);

async function run(workflow, inputData, options) {
  const outcome = await (await workflow.createRun(options)).start({ inputData });
  assert.equal(outcome.status, "success", outcome.error?.message);
  return outcome.result;
}

const families = {
  chain() {
    const workflow = chainOf("s", range(size).map(() => addOne));
    return measureRun(() => run(workflow, { n: 0 }), { n: size });
  },
  fanout() {
    const workflow = flow("fan").parallel(range(size).map((i) => step(`p${i}`, (item) => item))).then(join).commit();
    return measureRun(() => run(workflow, { n: 0 }), range(size).map(() => ({ n: 0 })));
  },
  payload() {
    const workflow = chainOf("s", range(size).map((i) => (item) => ({ ...item, [`f${i}`]: i })));
    const input = { data: payload(1000) };
    const fields = Object.fromEntries(range(size).map((i) => [`f${i}`, i]));
    return measureRun(() => run(workflow, input), { data: payload(1000), ...fields });
  },
  // `items` runs a step for each row; `items_batch` maps the list in one step.
  items() {
    const mapRow = (row) => ({ ...row, y: row.x * 2 });
    const keep = (rows) => rows.filter((row) => row.y % 3 === 0);
    const workflow =
      workload === "items_batch"
        ? chainOf("s", [(rows) => rows.map(mapRow), keep])
        : flow("each").foreach(step("map", mapRow)).then(step("keep", keep)).commit();
    const rows = range(size).map((x) => ({ x }));
    return measureRun(() => run(workflow, rows), range(Math.ceil(size / 3)).map((i) => ({ x: i * 3, y: i * 6 })));
  },
  async durable() {
    const { Mastra } = await import("@mastra/core/mastra");
    const { LibSQLStore } = await import("@mastra/libsql");
    const { createClient } = await import("@libsql/client");
    const seed = workload.includes("_100k") ? { n: 0, data: payload(100) } : { n: 0 };
    return measure(async () => {
      const dir = fs.mkdtempSync(path.join(process.env.PEERS_DATA ?? os.tmpdir(), "mastra-"));
      const storage = new LibSQLStore({ id: "bench", url: `file:${dir}/run.db` });
      await storage.init();
      const workflows = { s: chainOf("s", range(size).map(() => addOne)) };
      const workflow = new Mastra({ storage, workflows, logger: false }).getWorkflow("s");
      const [out, sample] = await timed(() => run(workflow, seed, { runId: "run" }));
      assert.deepEqual(out, { ...seed, n: size });
      assert.equal((await workflow.getWorkflowRunById("run")).result.n, size);
      await storage.close();
      // Fold the WAL into the file, as closing does for the other peers.
      const db = createClient({ url: `file:${dir}/run.db` });
      await db.execute("PRAGMA wal_checkpoint(TRUNCATE)");
      db.close();
      const disk = fs.readdirSync(dir).reduce((sum, file) => sum + fs.statSync(path.join(dir, file)).size, 0);
      fs.rmSync(dir, { recursive: true });
      return { ...sample, disk };
    });
  },
  // A branch of several steps is a nested workflow: Mastra has no other way to write one.
  skew() {
    const branches = SKEW.map((sleeps, b) => chainOf("ab"[b], sleeps.map((ms) => (item) => sleep(ms, addOne(item)))));
    const workflow = flow("skew").parallel(branches).then(join).commit();
    return measureRun(() => run(workflow, { n: 0 }), [{ n: 4 }, { n: 4 }]);
  },
  many() {
    const workflow = chainOf("s", [addOne, addOne, (item) => sleep(50, item), addOne, addOne]);
    const all = () => Promise.all(range(size).map(() => run(workflow, { n: 0 })));
    return measureRun(all, range(size).map(() => ({ n: 4 })));
  },
};
await families[workload.split("_")[0]]();
process.exit(0);
