import { readFileSync, writeFileSync } from "node:fs";
import { expectSuccess, Penstock } from "../../tests/support/penstock.ts";
import { runChecked, type RunOptions } from "../../tests/support/processes.ts";

export type Comparison<T> = {
  label: string;
  /** The instance whose broker's peak memory is reported. */
  penstock: Penstock;
  /** Returns the pid of a process whose peak memory is reported instead of the broker's. */
  getMeasuredPid?: () => Promise<number>;
  run: () => Promise<T>;
  /** Throws if a result of `run` is wrong. It is not timed. */
  verify: (result: T) => unknown;
  /** Runs, untimed, before `run` and before each peer. */
  beforeEach?: () => Promise<unknown>;
  /** The competing tools, by name. The ratio is relative to the fastest. */
  peers: Record<string, () => Promise<unknown>>;
  /** The maximum time ratio and the maximum peak memory that meet the target. */
  target: { ratio?: number; mebibytes?: number };
  /** The number of timed rounds of `run` and every peer. More than one adds a warm-up round. */
  rounds?: number;
  /** The number of calls in one run. Reported times are per call. */
  callCount?: number;
};

const computeMedian = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const formatDuration = (durationMs: number) =>
  durationMs >= 1000 ? `${(durationMs / 1000).toFixed(2)} s` : `${durationMs.toPrecision(3)} ms`;

/**
 * Runs `command` `callCount` times from one shell, which spawns processes much faster than Node.
 */
export function runRepeatedly(callCount: number, command: string[], options: RunOptions = {}) {
  const loop = `for ((i = 1; i < ${callCount}; i++)); do "$@" > /dev/null || exit; done; "$@"`;
  return runChecked(["bash", "--norc", "-c", loop, "repeat", ...command], options);
}

/** Times `run`, then passes its result to `verify`. Reports the median of `rounds` runs. */
export type Measure = <T>(
  label: string,
  run: () => Promise<T>,
  verify: (result: T) => unknown,
  rounds?: number,
) => Promise<void>;

/** The context of a case: a file of bench/cases exports `default async (bench: Bench) => {...}`. */
export class Bench {
  readonly rows: string[][] = [];
  readonly growthRows: string[][] = [];
  private readonly scale: number;
  private readonly cleanupCallbacks: (() => unknown)[] = [];

  constructor(scale: number) {
    this.scale = scale;
  }

  /** Returns `count` multiplied by BENCH_SCALE, and at least 1. */
  scaleCount(count: number) {
    return Math.max(1, Math.round(count * this.scale));
  }

  /** Registers `callback` to run when the case ends, in reverse order of registration. */
  deferCleanup(callback: () => unknown) {
    this.cleanupCallbacks.push(callback);
  }

  /** Disposes of `resource` when the case ends. */
  registerDisposable<T extends { dispose: () => unknown }>(resource: T) {
    this.deferCleanup(() => resource.dispose());
    return resource;
  }

  async createPenstock() {
    // These variables prevent cloud SDKs from querying a metadata server.
    const env = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };
    return this.registerDisposable(await Penstock.create(env));
  }

  async compareWithPeers<T>(comparison: Comparison<T>) {
    const { penstock, run: runPenstock, verify, peers, rounds = 5, callCount = 1 } = comparison;
    const runs = [runPenstock, ...Object.values(peers)];
    const times = runs.map((): number[] => []);
    const {
      getMeasuredPid = async () => expectSuccess(await penstock.runPenstockCli(["status"])).pid,
    } = comparison;
    const getProcDirectory = async () => `/proc/${await getMeasuredPid()}`;
    // Writing 5 to clear_refs resets the process's peak resident set size (VmHWM).
    writeFileSync(`${await getProcDirectory()}/clear_refs`, "5");
    for (let round = rounds > 1 ? 0 : 1; round <= rounds; round++) {
      for (const [index, run] of runs.entries()) {
        await comparison.beforeEach?.();
        const start = performance.now();
        const result = await run();
        if (round > 0) times[index].push((performance.now() - start) / callCount);
        if (index === 0) await verify(result as T);
      }
    }
    const peakKibibytes = readFileSync(`${await getProcDirectory()}/status`, "utf8").match(
      /VmHWM:\s*(\d+)/,
    )![1];
    this.reportComparison(comparison, times.map(computeMedian), Number(peakKibibytes) / 1024);
  }

  /**
   * Measures a workload that has no peer. Runs `scenario` at `count` / 10 and then at `count`,
   * which exposes superlinear growth.
   */
  async measureGrowth(
    count: number,
    unit: string,
    scenario: (count: number, measure: Measure) => Promise<void>,
  ) {
    const fullSize = Math.max(30, this.scaleCount(count));
    const tenthSizeTimes = new Map<string, number>();
    for (const size of [Math.round(fullSize / 10), fullSize]) {
      const callbackCount = this.cleanupCallbacks.length;
      await scenario(size, async (label, run, verify, rounds = 1) => {
        const times = [];
        while (times.length < rounds) {
          const start = performance.now();
          const result = await run();
          times.push(performance.now() - start);
          await verify(result);
        }
        const durationMs = computeMedian(times);
        if (size < fullSize) return void tenthSizeTimes.set(label, durationMs);
        const tenthSizeTime = tenthSizeTimes.get(label)!;
        const input = `${fullSize.toLocaleString("en")} ${unit}`;
        const row = [
          input,
          label,
          formatDuration(durationMs),
          formatDuration(tenthSizeTime),
          `${(durationMs / tenthSizeTime).toFixed(1)} x`,
        ];
        this.growthRows.push(row);
        console.log(`  ${row.join(" | ")}`);
      });
      await this.dispose(callbackCount);
    }
  }

  private reportComparison<T>(
    { label, peers, target }: Comparison<T>,
    times: number[],
    mebibytes: number,
  ) {
    const [penstockTime, ...peerTimes] = times;
    const ratio = penstockTime / Math.min(...peerTimes);
    const meetsTarget = !(ratio > target.ratio!) && !(mebibytes > target.mebibytes!);
    const row = [
      label,
      formatDuration(penstockTime),
      Object.keys(peers)
        .map((name, index) => `${name}: ${formatDuration(peerTimes[index])}`)
        .join("; "),
      peerTimes.length > 0 ? `${ratio.toFixed(2)} x` : "",
      `${Math.round(mebibytes)} MiB`,
      [target.ratio && `${target.ratio} x`, target.mebibytes && `${target.mebibytes} MiB`]
        .filter(Boolean)
        .join(", "),
      Object.keys(target).length === 0 ? "" : meetsTarget ? "yes" : "NO",
    ];
    this.rows.push(row);
    console.log(`  ${row.join(" | ")}`);
  }

  async dispose(startIndex = 0) {
    for (const callback of this.cleanupCallbacks.splice(startIndex).reverse()) await callback();
  }
}
