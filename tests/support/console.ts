import { writeFileSync } from "node:fs";
import { type IncomingHttpHeaders, request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type Browser, chromium, type Page } from "playwright-core";
import { expectSuccess, type Penstock } from "./penstock.ts";
import { getDebianEnvironment, getToolPath } from "./processes.ts";

export const consolePassword = "correct horse battery";

/** Launches Debian's Chromium with its files in `directory`. It resolves only loopback names. */
export function launchBrowser(directory: string) {
  const fontConfigPath = join(directory, "fonts.conf");
  writeFileSync(
    fontConfigPath,
    `<fontconfig><dir>${getToolPath("debian", "usr/share/fonts")}</dir><cachedir>${directory}/fonts</cachedir></fontconfig>`,
  );
  // Debian's libpulse locates libpulsecommon by an absolute path, so its directory is added.
  const libraryPath = getDebianEnvironment().LD_LIBRARY_PATH.replace(/[^:]+/g, "$&:$&/pulseaudio");
  return chromium.launch({
    executablePath: getToolPath("debian", "usr/lib/chromium/chromium"),
    env: {
      ...getDebianEnvironment(),
      LD_LIBRARY_PATH: libraryPath,
      HOME: directory,
      FONTCONFIG_FILE: fontConfigPath,
    },
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    ],
  });
}

export type Tab = Page & {
  responseBodies: Promise<string>[];
  pageErrors: string[];
  hosts: Set<string>;
};

/** Opens a page in a new browser context and records API responses, errors and contacted hosts. */
export async function openTab(browser: Browser): Promise<Tab> {
  const context = await browser.newContext({ reducedMotion: "reduce" });
  context.setDefaultTimeout(Number(process.env.PENSTOCK_BROWSER_TIMEOUT_MS ?? 90_000));
  const tab: Tab = Object.assign(await context.newPage(), {
    responseBodies: [],
    pageErrors: [],
    hosts: new Set<string>(),
  });
  tab.on("request", (request) => tab.hosts.add(new URL(request.url()).host));
  tab.on("requestfinished", (request) => {
    if (!request.url().includes("/api/")) return;
    tab.responseBodies.push(
      request
        .response()
        .then((response) => response!.text())
        .catch(() => ""),
    );
  });
  tab.on("pageerror", (error) => tab.pageErrors.push(error.message));
  tab.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) tab.pageErrors.push(message.text());
  });
  return tab;
}

/** Signs the tab in as the OS user, and returns the console's origin. */
export async function signInTab(penstock: Penstock, tab: Page) {
  const { url, origin } = expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"]));
  await tab.goto(url);
  await tab.getByRole("heading", { name: "Connections", level: 1 }).waitFor();
  return origin as string;
}

/** Saves a screenshot in the directory $PENSTOCK_SCREENSHOTS, if that is set. */
export async function takeScreenshot(page: Page, name: string) {
  const directory = process.env.PENSTOCK_SCREENSHOTS;
  if (directory) await page.screenshot({ path: join(directory, `${name}.png`) });
}

export type HttpResponse = { status: number; headers: IncomingHttpHeaders; body: string };
type RequestOptions = {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  ca?: Buffer;
};

/** Sends an HTTP request. Unlike `fetch`, it allows arbitrary Host and Origin headers. */
export function sendHttpRequest(url: string, { body, ...options }: RequestOptions = {}) {
  const sendRequest = url.startsWith("https:") ? httpsRequest : httpRequest;
  return new Promise<HttpResponse>((resolve, reject) => {
    sendRequest(url, { agent: false, ...options }, (response) => {
      const { statusCode, headers } = response;
      text(response).then((body) => resolve({ status: statusCode!, headers, body }), reject);
    })
      .on("error", reject)
      .end(body);
  });
}

/** A client of the console's HTTP API that holds one browser session. */
export class ConsoleClient {
  readonly origin: string;
  headers: Record<string, string> = {};
  ca?: Buffer;

  constructor(origin: string) {
    this.origin = origin;
  }

  /** Creates a client that is signed in through `url`, from `penstock ui` or an invitation. */
  static async signInWithLink({ url }: { url: string }) {
    const { origin, pathname, hash } = new URL(url);
    const client = new ConsoleClient(origin);
    const action = pathname === "/sign-in" ? "link" : "accept";
    expectSuccess(await client.signIn(action, { token: hash.slice(1), password: consolePassword }));
    return client;
  }

  async post(path: string, body: unknown = {}, headers: Record<string, string> = {}) {
    const response = await sendHttpRequest(`${this.origin}/api/${path}`, {
      method: "POST",
      headers: { "content-type": "application/json", ...this.headers, ...headers },
      body: JSON.stringify(body),
      ca: this.ca,
    });
    return { ...JSON.parse(response.body), response };
  }

  async signIn(action: string, body: object) {
    const envelope = await this.post(`session/${action}`, body);
    if (envelope.success) {
      this.headers.cookie = envelope.response.headers["set-cookie"][0].split(";")[0];
      this.headers["x-penstock-proof"] = envelope.proof;
    }
    return envelope;
  }

  callOperation(operation: string, args: object = {}) {
    return this.post(`call/${operation}`, args);
  }
}
