import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";

export type FakeRequest = {
  method: string;
  /** The request path, still percent-encoded. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** Whether the client disconnected before the response was sent. */
  isAborted?: boolean;
};

export type FakeResponse = {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  body?: string | Buffer;
  gzip?: boolean;
  /** Closes the connection after this many bytes of the body. */
  truncateAfterBytes?: number;
};

/** Thrown by a request handler to send `response` immediately. */
export class HttpError extends Error {
  readonly response: FakeResponse;
  constructor(status: number, json: unknown, headers?: Record<string, string>) {
    super(`HTTP ${status}`);
    this.response = { status, json, headers };
  }
}

/** A fixed response or an interceptor. `callHandler` runs the normal handler, with side effects. */
export type Fault =
  | FakeResponse
  | ((
      request: FakeRequest,
      callHandler: () => Promise<FakeResponse>,
    ) => FakeResponse | Promise<FakeResponse>);

/** A fault that never responds. */
export const hangFault: Fault = () => new Promise(() => {});

/** Creates a fault that runs the handler, then disconnects after `bytes` of the response body. */
export const createTruncationFault =
  (bytes: number): Fault =>
  async (_request, callHandler) => ({ ...(await callHandler()), truncateAfterBytes: bytes });

export const getBearerToken = (request: FakeRequest) =>
  /^Bearer (.+)$/.exec(request.headers.authorization ?? "")?.[1];
/** Returns the origin that the client connected to, so that links use the same proxy. */
export const getRequestOrigin = (request: FakeRequest) => `http://${request.headers.host}`;
export const parseJsonBody = (request: FakeRequest) => JSON.parse(request.body.toString());
const formatRequestLine = (request: FakeRequest) =>
  `${request.method} ${request.path}${request.query.size ? `?${request.query}` : ""}`;

/** A loopback HTTP server that records its requests and supports fault injection. */
export abstract class FakeHttpServer {
  url = "";
  readonly requests: FakeRequest[] = [];
  private faults: { pattern: RegExp; fault: Fault; skip: number; times: number }[] = [];
  private readonly server = createServer({ maxHeaderSize: 1 << 20 }, (request, response) => {
    const [path, ...query] = request.url!.split("?");
    const requestLine = {
      method: request.method!,
      path,
      query: new URLSearchParams(query.join("?")),
    };
    buffer(request).then(
      (body) => this.serveRequest({ ...requestLine, headers: request.headers, body }, response),
      () => response.destroy(),
    );
  });

  protected abstract handleRequest(request: FakeRequest): FakeResponse | Promise<FakeResponse>;

  async start() {
    this.server.keepAliveTimeout = 0;
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  async stop() {
    this.server.closeAllConnections();
    await new Promise((resolve) => this.server.close(resolve));
  }

  [Symbol.asyncDispose]() {
    return this.stop();
  }

  /**
   * Applies `fault` to `times` requests whose "METHOD /path?query" matches, after the first `skip`.
   */
  injectFault(pattern: RegExp, fault: Fault, { times = 1, skip = 0 } = {}) {
    this.faults.push({ pattern, fault, skip, times });
  }

  /** Returns the recorded requests whose "METHOD /path?query" matches `pattern`. */
  findRequests(pattern: RegExp) {
    return this.requests.filter((request) => pattern.test(formatRequestLine(request)));
  }

  /** Clears the recorded requests and the injected faults. */
  reset() {
    this.requests.length = 0;
    this.faults = [];
  }

  private async invokeHandler(request: FakeRequest): Promise<FakeResponse> {
    try {
      return await this.handleRequest(request);
    } catch (error) {
      if (error instanceof HttpError) return error.response;
      // No client retries status 418, so a bug in the fake itself fails the test.
      return { status: 418, json: { message: `The fake failed: ${(error as Error).stack}` } };
    }
  }

  private async serveRequest(request: FakeRequest, response: ServerResponse) {
    this.requests.push(request);
    response.on("close", () => (request.isAborted = !response.writableEnded));
    const fault = this.faults.find(
      (rule) =>
        rule.pattern.test(formatRequestLine(request)) && rule.skip-- <= 0 && rule.times-- > 0,
    )?.fault;
    const callHandler = () => this.invokeHandler(request);
    const fakeResponse = await (typeof fault === "function"
      ? fault(request, callHandler)
      : (fault ?? callHandler()));

    const headers = { ...fakeResponse.headers };
    if (fakeResponse.json !== undefined) headers["content-type"] = "application/json";
    let body = Buffer.from(fakeResponse.body ?? JSON.stringify(fakeResponse.json) ?? "");
    if (fakeResponse.gzip) [body, headers["content-encoding"]] = [gzipSync(body), "gzip"];
    response.writeHead(fakeResponse.status ?? 200, { ...headers, "content-length": body.length });
    if (fakeResponse.truncateAfterBytes === undefined) response.end(body);
    else
      response.write(body.subarray(0, fakeResponse.truncateAfterBytes), () => response.destroy());
  }
}

/** A server at another origin, for asserting which requests are sent there. */
export class ThirdPartyServer extends FakeHttpServer {
  protected handleRequest() {
    return { json: {} };
  }
}
