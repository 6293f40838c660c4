import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { type Penstock, isSanitizedBuild } from "./penstock.ts";
import { waitUntil } from "./processes.ts";
import { getBrokerPid } from "./results.ts";

async function readBrokerMebibytes(penstock: Penstock, field: "VmHWM" | "RssAnon") {
  const status = readFileSync(`/proc/${await getBrokerPid(penstock)}/status`, "utf8");
  return Number(status.match(`${field}:\\s*(\\d+)`)![1]) / 1024;
}

/** Asserts that the broker's resident memory has never exceeded `maxMebibytes`. */
export async function expectPeakMemoryBelow(penstock: Penstock, maxMebibytes: number) {
  if (!isSanitizedBuild)
    expect(await readBrokerMebibytes(penstock, "VmHWM")).toBeLessThan(maxMebibytes);
}

/** Waits until the broker's private memory is below `maxMebibytes`. */
export async function waitForMemoryBelow(penstock: Penstock, maxMebibytes: number) {
  await waitUntil(
    `the broker to use less than ${maxMebibytes} MiB`,
    async () => isSanitizedBuild || (await readBrokerMebibytes(penstock, "RssAnon")) < maxMebibytes,
    30_000,
  );
}
