import { createHash } from "node:crypto";
import { type FakeRequest, FakeHttpServer, type FakeResponse } from "./http-server.ts";
import { listObjectPage, createRangeResponse } from "./objects.ts";

const computeEtag = (body: Buffer) => `"${createHash("md5").update(body).digest("hex")}"`;
const formatElement = (name: string, content: unknown) => `<${name}>${content}</${name}>`;

export const createS3Error = (status: number, code: string, headers = {}): FakeResponse => ({
  status,
  headers,
  body: formatElement("Error", formatElement("Code", code) + formatElement("Message", "Refused")),
});

export const createS3ListPage = (keys: string[], extraXml = ""): FakeResponse => ({
  body: formatElement(
    "ListBucketResult",
    keys
      .map((key) => formatElement("Contents", formatElement("Key", key) + formatElement("Size", 1)))
      .join("") + extraXml,
  ),
});

export const formatS3ContinuationToken = (token = "") =>
  formatElement("IsTruncated", true) + (token && formatElement("NextContinuationToken", token));

/**
 * A fake bucket "bkt", for keys and responses that MinIO cannot produce. Signatures are ignored.
 */
export class FakeS3 extends FakeHttpServer {
  readonly objects = new Map<string, { body: Buffer; headers: Record<string, string> }>();
  /** Simulates a policy that allows only get, put and list under this prefix. */
  allowedPrefix = "";

  put(key: string, content: string | Buffer, headers = {}) {
    const body = Buffer.from(content);
    this.objects.set(key, { body, headers: { etag: computeEtag(body), ...headers } });
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    const key = decodeURIComponent(request.path.slice("/bkt/".length));
    const accessedPath = key || (request.query.get("prefix") ?? "");
    if (!request.path.startsWith("/bkt") || !accessedPath.startsWith(this.allowedPrefix)) {
      return createS3Error(403, "AccessDenied");
    }
    if (!key)
      return request.query.has("list-type")
        ? this.listObjects(request.query)
        : createS3Error(403, "AccessDenied");
    const object = this.objects.get(key);
    const { "if-match": ifMatch, "if-none-match": ifNoneMatch } = request.headers;
    if ((ifMatch && ifMatch !== object?.headers.etag) || (ifNoneMatch && object)) {
      return createS3Error(412, "PreconditionFailed");
    }
    if (request.method === "PUT") {
      const metadata = Object.entries(request.headers).filter(([name]) =>
        name.startsWith("x-amz-meta-"),
      );
      this.put(key, request.body, Object.fromEntries(metadata));
      return { headers: { etag: computeEtag(request.body) } };
    }
    // S3 returns 403 for a missing key if the caller may not list the whole bucket.
    if (!object)
      return this.allowedPrefix
        ? createS3Error(403, "AccessDenied")
        : createS3Error(404, "NoSuchKey");
    return createRangeResponse(object.body, request.headers.range, object.headers);
  }

  private listObjects(query: URLSearchParams) {
    const [prefix, token] = [query.get("prefix") ?? "", query.get("continuation-token")];
    const page = listObjectPage(this.objects.keys(), prefix, token, Number(query.get("max-keys")));
    const encodeKey = (key: string) => encodeURIComponent(key).replaceAll("%20", "+");
    const prefixes = page.prefixes.map((commonPrefix) =>
      formatElement("CommonPrefixes", formatElement("Prefix", encodeKey(commonPrefix))),
    );
    return createS3ListPage(
      page.keys.map(encodeKey),
      prefixes.join("") +
        formatElement("EncodingType", "url") +
        (page.nextToken ? formatS3ContinuationToken(page.nextToken) : ""),
    );
  }
}
