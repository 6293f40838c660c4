import { randomUUID } from "node:crypto";
import { type FakeRequest, FakeHttpServer, type FakeResponse } from "./http-server.ts";

type Query = { text: string; isCancelled: boolean };

/**
 * A subset of Trino's client protocol, for injecting faults that a real cluster cannot produce.
 * Every query returns 0 to 2,499 as `n`, except that one containing "forever" never completes.
 */
export class FakeTrino extends FakeHttpServer {
  readonly password = `password-${randomUUID()}`;
  readonly queries = new Map<string, Query>();
  /** The scheme of `nextUri` links. Set it to "https" behind a TLS proxy. */
  scheme = "http";

  get settings() {
    return { host: "127.0.0.1", port: new URL(this.url).port, user: "reader" };
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    if (request.headers.authorization !== `Basic ${btoa(`reader:${this.password}`)}`) {
      return {
        status: 401,
        body: "Access Denied: Invalid credentials",
        headers: { "content-type": "text/plain" },
      };
    }
    const buildNextUri = (id: string, page: number) =>
      `${this.scheme}://${request.headers.host}/v1/statement/executing/${id}/${page}`;
    if (request.method === "POST") {
      const id = randomUUID();
      this.queries.set(id, { text: request.body.toString(), isCancelled: false });
      return { json: { id, nextUri: buildNextUri(id, 0) } };
    }
    const [id, pageText] = request.path.split("/").slice(-2);
    const query = this.queries.get(id)!;
    const page = Number(pageText);
    if (request.method === "DELETE") query.isCancelled = true;
    if (request.method === "DELETE") return { status: 204 };
    if (query.text === "ROLLBACK") return { json: { id } };
    if (query.text.startsWith("START"))
      return { json: { id }, headers: { "x-trino-started-transaction-id": id } };
    if (query.text.includes("forever"))
      return { json: { id, nextUri: buildNextUri(id, page + 1) } };

    const columns = [
      { name: "n", type: "bigint", typeSignature: { rawType: "bigint", arguments: [] } },
    ];
    const data =
      page % 2 ? Array.from({ length: 500 }, (_, index) => [(page - 1) * 250 + index]) : undefined;
    return {
      json: { id, columns, data, nextUri: page < 10 ? buildNextUri(id, page + 1) : undefined },
    };
  }
}
