import assert from "node:assert/strict";
import { launchBrowser, signInTab } from "../../tests/support/console.ts";
import { expectSuccess, type Penstock } from "../../tests/support/penstock.ts";
import type { Bench, Measure } from "./bench.ts";
import { buildPenstockMcpCommand, startMcp } from "./mcp.ts";

/** Fields that the envelope must have, or a function that throws if the envelope is wrong. */
type Expected = Record<string, unknown> | ((envelope: any) => unknown);

/** `variant` is appended to the row's label. The median of `rounds` runs is reported. */
type TimingOptions = { variant?: string; rounds?: number };

/** The options for a repeatable call that takes milliseconds. */
export const repeatedTiming = { rounds: 5 };

/** Builds a script that resolves once a frame containing `text` has been rendered. */
const buildRenderWaitScript = (text: string) => `(async () => {
  const waitForFrame = () => new Promise(requestAnimationFrame);
  const deadline = Date.now() + 120000;
  while (!document.body.textContent.includes(${JSON.stringify(text)})) {
    if (Date.now() > deadline) throw new Error("Timed out waiting for the text. Page content: " + document.body.innerText);
    await waitForFrame();
  }
  await waitForFrame();
  await waitForFrame();
})()`;

/**
 * Opens an MCP client and a signed-in browser for `penstock`. Returns a factory that takes a
 * scenario's `measure` and creates the functions that time and verify a call of either CLI, an MCP
 * tool or a console page.
 */
export async function openClients(bench: Bench, penstock: Penstock) {
  const mcp = bench.registerDisposable(await startMcp(buildPenstockMcpCommand(penstock)));
  const browser = await launchBrowser(penstock.root);
  bench.deferCleanup(() => browser.close());
  const tab = await browser.newPage({ reducedMotion: "reduce" });
  const origin = await signInTab(penstock, tab);
  // An open page would keep polling the broker.
  const closePage = () => tab.goto("about:blank");
  await closePage();

  return (measure: Measure) => {
    async function timeCall(
      label: string,
      runCall: () => Promise<any>,
      expected: Expected,
      options: TimingOptions,
    ) {
      let lastEnvelope: any;
      const verifyEnvelope = (envelope) => {
        lastEnvelope = expectSuccess(envelope);
        if (typeof expected === "function") return expected(lastEnvelope);
        assert.partialDeepStrictEqual(lastEnvelope, expected);
      };
      await measure(
        options.variant ? `${label}, ${options.variant}` : label,
        runCall,
        verifyEnvelope,
        options.rounds,
      );
      return lastEnvelope;
    }
    return {
      timeConnectionCli: (args: string[], expected: Expected, options: TimingOptions = {}) =>
        timeCall(`\`${args[0]}\``, () => penstock.runConnectionCli(args), expected, options),
      timePenstockCli: (
        command: string,
        args: string[],
        expected: Expected,
        options: TimingOptions = {},
      ) => {
        const runCall = () => penstock.runPenstockCli([...command.split(" "), ...args]);
        return timeCall(`\`penstock ${command}\``, runCall, expected, options);
      },
      timeMcpTool: (
        name: string,
        args: object,
        expected: Expected,
        options: TimingOptions = {},
      ) => {
        const runCall = async () => (await mcp.callTool(name, args)).structuredContent;
        return timeCall(`MCP \`${name}\``, runCall, expected, options);
      },
      /**
       * Times a full load of `path`. `text` must appear only after the page has loaded its data.
       */
      timePageLoad: (name: string, path: string, text: string) => {
        const loadPage = async () => {
          await tab.goto(origin + path, { waitUntil: "domcontentloaded" });
          await tab.evaluate(buildRenderWaitScript(text));
        };
        return measure(`Console: ${name}`, loadPage, closePage);
      },
    };
  };
}

export type Timers = ReturnType<Awaited<ReturnType<typeof openClients>>>;

/** Creates a verifier that asserts that the envelope's `artifact_path` file contains `text`. */
export const createArtifactVerifier = (penstock: Penstock, text: string) => (envelope) =>
  assert.ok(
    penstock.readFile(envelope.artifact_path.replace(penstock.workspace, "")).includes(text),
  );
