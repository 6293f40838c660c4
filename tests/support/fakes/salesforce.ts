import { DatabaseSync } from "node:sqlite";
import {
  type FakeRequest,
  FakeHttpServer,
  parseJsonBody,
  HttpError,
  type FakeResponse,
} from "./http-server.ts";
import { OAuthServer } from "./oauth-server.ts";

const apiPrefix = "/services/data/v63.0/";
const createHttpError = (status: number, errorCode: string, message: string) =>
  new HttpError(status, [{ message, errorCode }]);

export class SalesforceOAuthServer extends OAuthServer {
  instanceUrl = "";
  protected tokenPath = "/services/oauth2/token";
  protected authorizePath = "/services/oauth2/authorize";

  protected allowsOfflineAccess(authorization: URLSearchParams) {
    return authorization.get("scope")!.split(" ").includes("refresh_token");
  }

  // Salesforce's token response has no `expires_in`.
  protected override createTokenResponse(scope: string, isUser: boolean) {
    const access_token = this.issueAccessToken(scope, isUser);
    const id = `${this.url}/id/00D000000000001/005000000000001`;
    return { access_token, id, instance_url: this.instanceUrl, token_type: "Bearer" };
  }

  protected handleProviderGrant(form: URLSearchParams) {
    if (form.get("grant_type") !== "client_credentials") return undefined;
    this.checkClient(form);
    if (form.has("scope")) throw new HttpError(400, { error: "invalid_request" });
    return this.createTokenResponse("api", false);
  }
}

export type SalesforceField = { name: string; type: string; [more: string]: unknown };
export type SalesforceObject = {
  fields: SalesforceField[];
  childRelationships?: { relationshipName: string; childSObject: string }[];
  queryable?: boolean;
};

/** Creates a JSON number that is serialized exactly as `digits`. */
export const createRawJsonNumber = (digits: string) => (JSON as any).rawJSON(digits);

/** A fake of one org's REST API, at a different origin from its OAuth server. */
export class FakeSalesforce extends FakeHttpServer {
  readonly oauthServer = new SalesforceOAuthServer();
  readonly objects: Record<string, SalesforceObject> = {};
  /** Executes the SOQL statements that are also valid SQL. */
  readonly database = new DatabaseSync(":memory:");
  /** The records or the count for other statements, keyed by text with whitespace collapsed. */
  readonly stubbedResults = new Map<string, object[] | number>();
  batchSize = 2000;
  private readonly cursors: object[][] = [];

  override async start() {
    await Promise.all([this.oauthServer.start(), super.start()]);
    this.oauthServer.instanceUrl = this.url;
    return this;
  }
  override async stop() {
    await Promise.all([this.oauthServer.stop(), super.stop()]);
  }

  get settings() {
    return { login_url: this.oauthServer.url, client_id: this.oauthServer.clientId };
  }

  /** Creates the result of a query or a subquery. Every second page is empty. */
  createResult(records: object[], batchSize = this.batchSize) {
    return this.getPage(this.cursors.push(records) - 1, 0, batchSize);
  }

  protected handleRequest(request: FakeRequest): FakeResponse {
    if (request.path.length + String(request.query).length > 16_384) return { status: 414 };
    if (!this.oauthServer.findGrant(request))
      throw createHttpError(401, "INVALID_SESSION_ID", "Session expired or invalid");
    const headers = { "sforce-limit-info": `api-usage=${this.requests.length}/15000` };
    if (request.method === "GET")
      return {
        headers,
        json: this.getResource(request.path, request.query),
        gzip: "accept-encoding" in request.headers,
      };
    if (request.method !== "POST" || request.path !== `${apiPrefix}composite`) {
      throw createHttpError(405, "METHOD_NOT_ALLOWED", "HTTP Method not allowed.");
    }
    const { compositeRequest } = parseJsonBody(request);
    if (compositeRequest.length > 25)
      throw createHttpError(400, "LIMIT_EXCEEDED", "No more than 25 operations");
    return {
      headers,
      json: {
        compositeResponse: compositeRequest.map((subrequest) => this.handleSubrequest(subrequest)),
      },
    };
  }

  private handleSubrequest({ method, url, referenceId }) {
    if (method !== "GET" || !/^[a-z]\w*$/i.test(referenceId))
      throw new Error(`${method} ${referenceId}`);
    const { pathname, searchParams } = new URL(url, this.url);
    try {
      return {
        body: this.getResource(pathname, searchParams),
        httpHeaders: {},
        httpStatusCode: 200,
        referenceId,
      };
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      return {
        body: error.response.json,
        httpHeaders: {},
        httpStatusCode: error.response.status,
        referenceId,
      };
    }
  }

  private getResource(path: string, query: URLSearchParams) {
    const resource = path.startsWith(apiPrefix) ? path.slice(apiPrefix.length) : "";
    if (resource === "query" && query.has("explain"))
      return this.explainQuery(query.get("explain")!);
    if (resource === "query" || resource === "queryAll") return this.runQuery(query.get("q") ?? "");
    const cursor = /^query\/01g(\d+)-(\d+)(-gap)?$/.exec(resource);
    if (cursor)
      return this.getPage(Number(cursor[1]), Number(cursor[2]), cursor[3] ? 0 : this.batchSize);
    if (resource === "sobjects") {
      const sobjects = Object.entries(this.objects).map(([name, { queryable = true }]) => ({
        name,
        label: `${name} label`,
        queryable,
      }));
      return { encoding: "UTF-8", maxBatchSize: 200, sobjects };
    }
    const name = this.findObjectName(/^sobjects\/(\w+)\/describe$/.exec(resource)?.[1]);
    if (!name) throw createHttpError(404, "NOT_FOUND", "The requested resource does not exist");
    const fields = this.objects[name].fields.map((field) => ({
      label: field.name,
      nillable: field.type !== "id",
      custom: field.name.endsWith("__c"),
      length: 255,
      precision: 18,
      scale: 2,
      referenceTo: [],
      relationshipName: null,
      ...field,
    }));
    return { name, fields, childRelationships: this.objects[name].childRelationships ?? [] };
  }

  private explainQuery(soql: string) {
    const { totalSize } = this.runQuery(soql);
    const plan = {
      cardinality: totalSize,
      fields: [],
      leadingOperationType: "TableScan",
      notes: [],
      relativeCost: 2.8,
      sobjectCardinality: totalSize,
      sobjectType: /FROM (\w+)/i.exec(soql)?.[1],
    };
    return { plans: [plan], sourceQuery: soql };
  }

  private findObjectName(requestedName = "") {
    return Object.keys(this.objects).find(
      (name) => name.toLowerCase() === requestedName.toLowerCase(),
    );
  }

  private getPage(cursor: number, offset: number, pageSize: number) {
    const cursorRecords = this.cursors[cursor];
    const end = offset + pageSize;
    const done = end >= cursorRecords.length;
    const nextRecordsUrl = done
      ? undefined
      : `${apiPrefix}query/01g${cursor}-${end}${pageSize ? "-gap" : ""}`;
    const records = cursorRecords
      .slice(offset, end)
      .map((record) => ({ attributes: { type: "Record" }, ...record }));
    return { totalSize: cursorRecords.length, done, nextRecordsUrl, records };
  }

  private runQuery(soql: string) {
    const stubbedResult = this.stubbedResults.get(soql.trim().replace(/\s+/g, " "));
    if (typeof stubbedResult === "number")
      return { totalSize: stubbedResult, done: true, records: [] };
    if (stubbedResult) return this.createResult(stubbedResult);

    const literals: string[] = [];
    const sql = soql.replace(/'((?:[^'\\\n]|\\.)*)'/g, (_match, text) => {
      literals.push(
        text.replace(
          /\\([^%_])/g,
          (_escape, letter) => ({ n: "\n", r: "\r", t: "\t" })[letter] ?? letter,
        ),
      );
      return "?";
    });
    if (/[;*'"]|--/.test(sql)) throw createHttpError(400, "MALFORMED_QUERY", "unexpected token");
    const objectName = /^\s*SELECT\s[\w\s,]+\sFROM\s+(\w+)/i.exec(sql)?.[1];
    if (!objectName) throw createHttpError(400, "MALFORMED_QUERY", "unexpected token");
    if (!this.findObjectName(objectName))
      throw createHttpError(400, "INVALID_TYPE", `sObject type '${objectName}' is not supported.`);
    try {
      return this.createResult(
        this.database.prepare(sql.replace(/LIKE \?/gi, "$& ESCAPE '\\'")).all(...literals),
      );
    } catch (error) {
      throw createHttpError(400, "INVALID_FIELD", (error as Error).message);
    }
  }
}
