import { createHash, randomUUID } from "node:crypto";
import { gunzipSync } from "node:zlib";
import {
  getBearerToken,
  type FakeRequest,
  FakeHttpServer,
  parseJsonBody,
  HttpError,
  type FakeResponse,
} from "./http-server.ts";
import { listObjectPage, createRangeResponse } from "./objects.ts";
import { generateRsaKeyPair, verifyJwt } from "./oauth-server.ts";

const createHttpError = (code: number, message: string) =>
  new HttpError(code, { error: { code, message } });

const crcTable = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

function computeCrc32c(body: Buffer) {
  let crc = -1;
  for (let index = 0; index < body.length; index++)
    crc = (crc >>> 8) ^ crcTable[(crc ^ body[index]) & 255];
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(~crc);
  return bytes.toString("base64");
}

type Resource = Record<string, any>;
type Upload = {
  resource: Resource;
  query: URLSearchParams;
  body: Buffer;
  completedResource?: Resource;
};

/** A fake of Cloud Storage's JSON API for one bucket. It accepts tokens signed with `keys`. */
export class FakeGcs extends FakeHttpServer {
  readonly bucket = "lake";
  readonly project = "test-project";
  readonly keys = generateRsaKeyPair();
  readonly objects = new Map<string, { resource: Resource; body: Buffer }>();
  private readonly uploads = new Map<string, Upload>();
  private generation = 1_700_000_000_000_000;

  put(name: string, content: string | Buffer, metadata: Resource = {}) {
    const body = Buffer.from(content);
    const resource = {
      contentType: "application/octet-stream",
      ...metadata,
      kind: "storage#object",
      bucket: this.bucket,
      name,
      size: String(body.length),
      generation: String(++this.generation),
      metageneration: "1",
      updated: new Date().toISOString(),
      crc32c: computeCrc32c(body),
      md5Hash: createHash("md5").update(body).digest("base64"),
    };
    if (metadata.crc32c && metadata.crc32c !== resource.crc32c)
      throw createHttpError(400, "CRC32C does not match.");
    this.objects.set(name, { resource, body });
    return resource;
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    if (request.query.has("upload_id")) return this.uploadChunk(request);
    if (!verifyJwt(getBearerToken(request) ?? "", this.keys.publicKey)) {
      throw createHttpError(401, "Invalid Credentials");
    }
    if (request.path === "/storage/v1/b") {
      const items =
        request.query.get("project") === this.project
          ? [{ id: this.bucket, name: this.bucket }]
          : undefined;
      return { json: { kind: "storage#buckets", items } };
    }
    const [, bucket, name] = /\/storage\/v1\/b\/([^/]+)\/o(?:\/([^/]+))?$/.exec(request.path) ?? [];
    if (bucket !== this.bucket) throw createHttpError(404, "The specified bucket does not exist.");
    if (request.path.startsWith("/upload/")) return this.startUpload(request);
    return name
      ? this.readObject(decodeURIComponent(name), request)
      : this.listObjects(request.query);
  }

  private checkGeneration(name: string, query: URLSearchParams) {
    const expected = query.get("ifGenerationMatch");
    if (expected !== null && expected !== (this.objects.get(name)?.resource.generation ?? "0")) {
      throw createHttpError(412, "At least one of the pre-conditions you specified did not hold.");
    }
  }

  private listObjects(query: URLSearchParams) {
    const pageSize = Math.min(Number(query.get("maxResults") ?? 1000), 1000);
    const page = listObjectPage(
      this.objects.keys(),
      query.get("prefix") ?? "",
      query.get("pageToken"),
      pageSize,
    );
    const items = page.keys.map((key) => this.objects.get(key)!.resource);
    return { json: { items, prefixes: page.prefixes, nextPageToken: page.nextToken } };
  }

  private readObject(name: string, request: FakeRequest): FakeResponse {
    const { resource, body } = this.objects.get(name) ?? {};
    if (!resource || !body) throw createHttpError(404, `No such object: ${this.bucket}/${name}`);
    this.checkGeneration(name, request.query);
    if (request.query.get("alt") !== "media") return { json: resource };
    const encoding = resource.contentEncoding;
    const headers = {
      "x-goog-generation": resource.generation,
      "x-goog-hash": `crc32c=${resource.crc32c},md5=${resource.md5Hash}`,
      "x-goog-stored-content-encoding": encoding ?? "identity",
    };
    if (encoding === "gzip" && !request.headers["accept-encoding"]?.includes("gzip")) {
      return { body: gunzipSync(body), headers };
    }
    return createRangeResponse(body, request.headers.range, {
      ...headers,
      ...(encoding && { "content-encoding": encoding }),
    });
  }

  private completeUpload({ resource, query, body }: Upload) {
    const name = query.get("name") ?? resource.name;
    this.checkGeneration(name, query);
    return this.put(name, body, resource);
  }

  private startUpload(request: FakeRequest): FakeResponse {
    if (request.query.get("uploadType") === "resumable") {
      const id = randomUUID();
      const resource = request.body.length ? parseJsonBody(request) : {};
      this.uploads.set(id, { resource, query: request.query, body: Buffer.alloc(0) });
      return {
        headers: { location: `http://${request.headers.host}${request.path}?upload_id=${id}` },
      };
    }
    const boundary = /boundary="?([^";]+)/.exec(request.headers["content-type"]!)![1];
    const [metadata, body] = `\r\n${request.body.toString("latin1")}`
      .split(`\r\n--${boundary}`)
      .slice(1, 3)
      .map((part) => Buffer.from(part.slice(part.indexOf("\r\n\r\n") + 4), "latin1"));
    return {
      json: this.completeUpload({
        resource: JSON.parse(String(metadata)),
        query: request.query,
        body,
      }),
    };
  }

  private uploadChunk(request: FakeRequest): FakeResponse {
    const id = request.query.get("upload_id")!;
    const upload = this.uploads.get(id);
    if (!upload) throw createHttpError(404, "No such upload.");
    if (request.method === "DELETE" && this.uploads.delete(id)) return { status: 499 };
    const [, firstByte, lastByte, totalBytes] = /^bytes (?:(\d+)-(\d+|\*)|\*)\/(\d+|\*)$/.exec(
      request.headers["content-range"]!,
    )!;
    const isLast = totalBytes !== "*" || lastByte === "*";
    if (firstByte !== undefined && !upload.completedResource) {
      if (Number(firstByte) > upload.body.length)
        throw createHttpError(400, "The chunk leaves a gap.");
      if (!isLast && request.body.length % (256 << 10))
        throw createHttpError(400, "Not a multiple of 256 KiB.");
      upload.body = Buffer.concat([upload.body.subarray(0, Number(firstByte)), request.body]);
    }
    if (lastByte === "*" || Number(totalBytes) === upload.body.length)
      upload.completedResource ??= this.completeUpload(upload);
    if (upload.completedResource) return { json: upload.completedResource };
    return {
      status: 308,
      headers: upload.body.length ? { range: `bytes=0-${upload.body.length - 1}` } : {},
    };
  }
}
