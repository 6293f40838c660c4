import { randomUUID } from "node:crypto";
import {
  type FakeRequest,
  FakeHttpServer,
  parseJsonBody,
  getRequestOrigin,
  HttpError,
  type FakeResponse,
} from "./http-server.ts";
import type { MicrosoftOAuthServer } from "./oauth-server.ts";

const conflictBehaviorKey = "@microsoft.graph.conflictBehavior";
const createHttpError = (status: number, code: string, message: string) =>
  new HttpError(status, { error: { code, message } });

/** Computes Microsoft's QuickXorHash of `bytes`, in base64. */
export function computeQuickXorHash(bytes: Buffer) {
  const hash = Buffer.alloc(20);
  for (let index = 0; index < bytes.length; index++) {
    const bit = (index * 11) % 160;
    hash[bit >> 3] ^= bytes[index] << (bit & 7);
    hash[((bit >> 3) + 1) % 20] ^= bytes[index] >> (8 - (bit & 7));
  }
  hash.writeBigUInt64LE(hash.readBigUInt64LE(12) ^ BigInt(bytes.length), 12);
  return hash.toString("base64");
}

type Item = { id: string; path: string; content?: Buffer; hash?: string; revision: number };
type UploadSession = { path: string; replace: boolean; receivedBytes: Buffer; totalBytes?: number };

/** The separate host that serves Graph's signed URLs. It rejects an Authorization header. */
class SignedUrlServer extends FakeHttpServer {
  readonly handlers = new Map<string, (request: FakeRequest) => FakeResponse>();
  /** The origin to use in signed URLs instead of `url`, such as a proxy's. */
  publicUrl?: string;

  createSignedUrl(handler: (request: FakeRequest) => FakeResponse) {
    const signature = `signed${randomUUID()}`;
    this.handlers.set(signature, handler);
    return `${this.publicUrl ?? this.url}/content?tempauth=${signature}`;
  }

  protected handleRequest(request: FakeRequest) {
    if (request.headers.authorization)
      throw createHttpError(
        401,
        "unauthenticated",
        "A signed URL must not have an Authorization header.",
      );
    const handler = this.handlers.get(request.query.get("tempauth")!);
    if (!handler)
      throw createHttpError(404, "itemNotFound", "The link or its session has expired.");
    return handler(request);
  }
}

/** A fake of one drive in Microsoft Graph v1.0. Connections set `api_url` to `url` + "/v1.0". */
export class FakeOneDrive extends FakeHttpServer {
  readonly driveId = "b!test-drive";
  readonly signedUrlServer = new SignedUrlServer();
  pageSize = 400;
  /** Keyed by lowercase path, because OneDrive names are case-insensitive. */
  private readonly items = new Map<string, Item>([["", { id: "ROOT", path: "", revision: 1 }]]);
  private readonly oauthServer: MicrosoftOAuthServer;

  constructor(oauthServer: MicrosoftOAuthServer) {
    super();
    this.oauthServer = oauthServer;
  }

  override async start() {
    await this.signedUrlServer.start();
    return super.start();
  }
  override async stop() {
    await this.signedUrlServer.stop();
    await super.stop();
  }
  override reset() {
    this.signedUrlServer.reset();
    super.reset();
  }

  /** Stores a file, or a folder if `content` is omitted. Missing parents are created. */
  put(path: string, content?: Buffer) {
    const parent = path.split("/").slice(0, -1).join("/");
    if (!this.findItem(parent)) this.put(parent);
    const { id, revision } = this.findItem(path) ?? { id: `ID!${this.items.size}`, revision: 0 };
    const item = {
      id,
      path,
      content,
      hash: content && computeQuickXorHash(content),
      revision: revision + 1,
    };
    this.items.set(path.toLowerCase(), item);
    return item;
  }

  findItem(path: string) {
    return this.items.get(path.toLowerCase());
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    const resourcePath = this.authorizeRequest(request);
    if (resourcePath === "")
      return { json: { id: this.driveId, name: "OneDrive", driveType: "business" } };
    const idMatch = /^\/items\/([^/]+)\/content$/.exec(resourcePath);
    if (idMatch)
      return this.redirectToContent(
        this.items.values().find(({ id }) => id === decodeURIComponent(idMatch[1])),
      );

    const match = /^\/root(?::\/([^:]+)(?::(?=\/)|$))?(\/\w+)?$/.exec(resourcePath);
    if (!match) throw createHttpError(400, "invalidRequest", "Resource not found for the segment.");
    const path = decodeURIComponent(match[1] ?? "");
    const route = `${request.method} ${match[2] ?? ""}`;
    if (route === "PUT /content") {
      this.checkWrite(path, request.query.get(conflictBehaviorKey) !== "fail", request);
      return {
        status: this.findItem(path) ? 200 : 201,
        json: this.formatResource(this.put(path, request.body)),
      };
    }
    if (route === "POST /createUploadSession") return this.createUploadSession(path, request);
    const item = this.findItem(path);
    if (!item) throw createHttpError(404, "itemNotFound", "The resource could not be found.");
    if (route === "GET ") return { json: this.formatResource(item, request.query.get("$select")) };
    if (route === "GET /children") return this.listChildren(item, request);
    if (route === "GET /content") return this.redirectToContent(item);
    throw createHttpError(405, "invalidRequest", "The method is not allowed.");
  }

  /** Validates the token and the drive, and returns the request path after the drive segment. */
  private authorizeRequest(request: FakeRequest) {
    const access = this.oauthServer.findGrant(request);
    if (!access)
      throw createHttpError(
        401,
        "InvalidAuthenticationToken",
        "Access token has expired or is not yet valid.",
      );
    const requiredScope =
      request.method === "GET" ? /\/(Files\.Read|\.default)/ : /\/(Files\.ReadWrite|\.default)/;
    if (!access.scopes.some((scope) => requiredScope.test(scope)))
      throw createHttpError(403, "accessDenied", "Access denied");
    const [, drive, resourcePath] =
      /^\/v1\.0\/(me\/drive|drives\/[^/]+)(.*)$/.exec(request.path) ?? [];
    if (drive === "me/drive" && !access.isUser) {
      throw createHttpError(
        400,
        "BadRequest",
        "/me request is only valid with delegated authentication flow.",
      );
    }
    if (drive === "me/drive" || decodeURIComponent(drive) === `drives/${this.driveId}`)
      return resourcePath;
    throw createHttpError(404, "itemNotFound", "The drive could not be found.");
  }

  private formatResource({ id, path, content, hash, revision }: Item, select?: string | null) {
    const resource = {
      id,
      name: path.split("/").at(-1) || "root",
      size: content?.length ?? 0,
      eTag: `"{${id}},${revision}"`,
      cTag: content && `"c:{${id}},${revision}"`,
      lastModifiedDateTime: "2031-05-06T07:08:09Z",
      file: content && { mimeType: "application/octet-stream", hashes: { quickXorHash: hash } },
      folder: content ? undefined : {},
    };
    return Object.fromEntries(
      Object.entries(resource).filter(([key]) => select?.split(",").includes(key) ?? true),
    );
  }

  /** Every second page is empty, which the real API allows. */
  private listChildren(folder: Item, request: FakeRequest) {
    const prefix = folder.path && `${folder.path}/`;
    const items = [...this.items.values()].filter(
      ({ path }) => path && path.startsWith(prefix) && !path.includes("/", prefix.length),
    );
    items.sort((a, b) => (a.path < b.path ? -1 : 1));
    const [pageKind, offset] = (request.query.get("$skiptoken") ?? "full+0").split("+");
    const pageSize =
      pageKind === "gap" ? 0 : Math.min(Number(request.query.get("$top") ?? 200), this.pageSize);
    const end = Number(offset) + pageSize;
    const nextQuery = new URLSearchParams(request.query);
    nextQuery.set("$skiptoken", `${pageKind === "gap" ? "full" : "gap"}+${end}`);
    const value = items
      .slice(Number(offset), end)
      .map((item) => this.formatResource(item, request.query.get("$select")));
    return {
      json: {
        value,
        "@odata.nextLink":
          end < items.length
            ? `${getRequestOrigin(request)}${request.path}?${nextQuery}`
            : undefined,
      },
    };
  }

  private redirectToContent(item?: Item) {
    const body = item?.content;
    if (!body) throw createHttpError(404, "itemNotFound", "The item has no content.");
    const etag = String(this.formatResource(item).eTag);
    const location = this.signedUrlServer.createSignedUrl(({ headers }): FakeResponse => {
      const offset = Number(/^bytes=(\d+)-$/.exec(headers.range ?? "")?.[1] ?? 0);
      if (!offset || (headers["if-range"] ?? etag) !== etag) return { body, headers: { etag } };
      const range = `bytes ${offset}-${body.length - 1}/${body.length}`;
      return {
        status: 206,
        body: body.subarray(offset),
        headers: { etag, "content-range": range },
      };
    });
    return { status: 302, headers: { location } };
  }

  private checkWrite(path: string, replace: boolean, request?: FakeRequest) {
    // eslint-disable-next-line no-control-regex
    if (/["*:<>?\\|\x00-\x1f]/.test(path))
      throw createHttpError(400, "invalidRequest", "The name is not valid.");
    const item = this.findItem(path);
    if (item && !(replace && item.content))
      throw createHttpError(409, "nameAlreadyExists", "The name already exists.");
    const { eTag, cTag } = item ? this.formatResource(item) : {};
    const expected = request?.headers["if-match"];
    if (expected && expected !== eTag && expected !== cTag) {
      throw createHttpError(412, "resourceModified", "ETag does not match current item's value");
    }
  }

  private createUploadSession(path: string, request: FakeRequest) {
    const replace = parseJsonBody(request).item?.[conflictBehaviorKey] === "replace";
    this.checkWrite(path, replace, request);
    const session: UploadSession = { path, replace, receivedBytes: Buffer.alloc(0) };
    const uploadUrl = this.signedUrlServer.createSignedUrl((request) =>
      this.uploadChunk(session, request),
    );
    return { json: { uploadUrl, expirationDateTime: "2099-01-01T00:00:00Z" } };
  }

  private uploadChunk(session: UploadSession, request: FakeRequest): FakeResponse {
    const getProgress = () => ({ nextExpectedRanges: [`${session.receivedBytes.length}-`] });
    const closeSession = () => this.signedUrlServer.handlers.delete(request.query.get("tempauth")!);
    if (request.method === "GET") return { json: getProgress() };
    if (request.method === "DELETE") return { status: closeSession() ? 204 : 404 };

    const range = /^bytes (\d+)-(\d+)\/(\d+)$/.exec(request.headers["content-range"] ?? "") ?? [];
    const [firstByte, lastByte, total] = range.slice(1).map(Number);
    const { length } = request.body;
    const isAligned = lastByte + 1 === total || length % (320 << 10) === 0;
    if (
      lastByte - firstByte + 1 !== length ||
      total !== (session.totalBytes ??= total) ||
      !isAligned ||
      length >= 60 << 20
    ) {
      throw createHttpError(400, "invalidRequest", "The fragment's range or size is not valid.");
    }
    if (firstByte !== session.receivedBytes.length)
      throw createHttpError(416, "invalidRange", "The fragment is out of order.");
    session.receivedBytes = Buffer.concat([session.receivedBytes, request.body]);
    if (lastByte + 1 < total) return { status: 202, json: getProgress() };
    this.checkWrite(session.path, session.replace);
    closeSession();
    return {
      status: 201,
      json: this.formatResource(this.put(session.path, session.receivedBytes)),
    };
  }
}
