import { createHash, randomBytes, randomUUID } from "node:crypto";
import { gunzipSync } from "node:zlib";
import {
  type FakeRequest,
  FakeHttpServer,
  parseJsonBody,
  getRequestOrigin,
  HttpError,
  type FakeResponse,
} from "./http-server.ts";
import { generateRsaKeyPair, verifyJwt } from "./oauth-server.ts";
import { ArrowEncoder, formatJsonRows, type SnowflakeResult } from "./snowflake-results.ts";
import { convertRowToText, SqlEngine } from "./sql-engine.ts";

type Session = {
  driver: string;
  token: string;
  masterToken: string;
  isTokenExpired: boolean;
  /** The error code that the session's tokens receive once the session has ended. */
  endCode?: string;
  parameters: Record<string, unknown>;
  role: string;
  warehouse: string | null;
  queryIds: string[];
};

/** A statement is running until it has an `outcome`. */
type Statement = {
  id: string;
  requestId: string;
  session: Session;
  body: any;
  parameters: Record<string, any>;
  outcome?: SnowflakeResult | HttpError;
  chunks?: Buffer[];
};

/** The drivers that get Arrow results, with the parameter that selects the format for each. */
const formatParameters = {
  PythonConnector: "PYTHON_CONNECTOR_QUERY_RESULT_FORMAT",
  Go: "GO_QUERY_RESULT_FORMAT",
};
const otherParameters = `AUTOCOMMIT CLIENT_PREFETCH_THREADS CLIENT_RESULT_CHUNK_SIZE
  CLIENT_VALIDATE_DEFAULT_PARAMETERS MULTI_STATEMENT_COUNT QUERY_TAG ROWS_PER_RESULTSET
  STATEMENT_TIMEOUT_IN_SECONDS TIMEZONE`.split(/\s+/);
const columnTypes = { integer: "fixed", real: "real", text: "text", blob: "binary" };
const bindingParsers = {
  TEXT: (value: string) => value,
  FIXED: (value: string) => (value.includes(".") ? Number(value) : BigInt(value)),
  REAL: Number,
  BOOLEAN: (value: string) => BigInt(value === "true"),
  BINARY: (value: string) => Buffer.from(value, "hex"),
};
const keyHeader = "x-amz-server-side-encryption-customer-key";
const algorithmHeader = "x-amz-server-side-encryption-customer-algorithm";

/** The protocol reports a failure with HTTP 200. */
export const createFailure = (code: string, message: string) =>
  new HttpError(200, { success: false, code, message, data: null });
const createSuccess = (data: object | null = null, code: string | null = null): FakeResponse => ({
  json: { success: true, code, message: null, data },
});

function parseBody(request: FakeRequest) {
  if (request.headers["content-type"] !== "application/json") throw new HttpError(415, {});
  const isCompressed = request.headers["content-encoding"] === "gzip";
  return parseJsonBody(isCompressed ? { ...request, body: gunzipSync(request.body) } : request);
}

/** Parses an identifier: an unquoted one is uppercased, and special characters require quotes. */
function parseIdentifier(text: string | null) {
  if (text === null) return null;
  if (/^[a-z_][\w$]*$/i.test(text)) return text.toUpperCase();
  if (/^"([^"]|"")+"$/.test(text)) return text.slice(1, -1).replaceAll('""', '"');
  throw createFailure("390201", `Invalid identifier ${text}.`);
}

function checkParameters(parameters: Record<string, any> = {}) {
  const knownNames = [...Object.values(formatParameters), ...otherParameters];
  const invalidName = Object.keys(parameters).find((name) => !knownNames.includes(name));
  if (invalidName) throw createFailure("001006", `invalid parameter '${invalidName}'`);
  if (parameters.STATEMENT_TIMEOUT_IN_SECONDS > 604800) {
    throw createFailure("001008", "invalid value for parameter 'STATEMENT_TIMEOUT_IN_SECONDS'");
  }
  return parameters;
}

/** A fake of the driver protocol and chunk storage for one account, whose database is SHOP. */
export class FakeSnowflake extends FakeHttpServer {
  readonly keys = generateRsaKeyPair();
  readonly accessToken = `pat-${randomUUID()}`;
  readonly engine = new SqlEngine();
  readonly encoder = new ArrowEncoder();
  /** Results that SQLite cannot produce, keyed by statement text. */
  readonly stubbedResults = new Map<string, Statement["outcome"] | "forever">();
  readonly statements = new Map<string, Statement>();
  readonly sessions: Session[] = [];
  /** Every token and key that was issued or presented, for leak checks. */
  readonly secrets = new Set<string>();
  options = FakeSnowflake.createOptions();
  private readonly resultKey = randomBytes(32).toString("base64");

  static createOptions() {
    return {
      /** The account's parameters, which a session or a statement may override. */
      parameters: { TIMEZONE: "America/Los_Angeles" } as Record<string, unknown>,
      now: new Date("2030-01-01T20:00:00Z"),
      inlineRows: 1000,
      chunkRows: 1000,
      isArrowEnabled: true,
      /** If false, the response contains only `qrmk`, from which a client derives the headers. */
      sendsChunkHeaders: true,
      /** The maximum row count of an INFORMATION_SCHEMA query. */
      catalogRowLimit: Infinity,
    };
  }

  constructor() {
    super();
    this.secrets.add(this.resultKey);
    this.engine.function("CURRENT_VERSION", () => "9.0.0");
    this.engine.function("CURRENT_USER", () => "READER");
    this.engine.exec(`
      ATTACH ':memory:' AS INFORMATION_SCHEMA;
      CREATE TABLE INFORMATION_SCHEMA.TABLES (TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, ROW_COUNT, COMMENT);
      CREATE TABLE INFORMATION_SCHEMA.COLUMNS (TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, ORDINAL_POSITION,
        IS_NULLABLE, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE,
        DATETIME_PRECISION, COMMENT);
      CREATE TABLE INFORMATION_SCHEMA.PRIMARY_KEYS (schema_name, table_name, column_name);
      CREATE TABLE INFORMATION_SCHEMA.IMPORTED_KEYS (pk_schema_name, pk_table_name, pk_column_name,
        fk_schema_name, fk_table_name, fk_column_name)`);
  }

  get settings() {
    return {
      account: "xy12345.eu-west-1",
      user: "reader",
      database: "shop",
      warehouse: "small",
      api_url: this.url,
    };
  }
  get runningQueryCount() {
    return [...this.statements.values()].filter(({ outcome }) => !outcome).length;
  }
  get openSessionCount() {
    return this.sessions.filter(({ endCode }) => !endCode).length;
  }
  get privateKey() {
    return String(this.keys.privateKey.export({ type: "pkcs8", format: "pem" }));
  }

  /** Expires every existing session token. The master tokens can still renew them. */
  expireSessionTokens() {
    for (const session of this.sessions) session.isTokenExpired = true;
  }

  /**
   * Ends every existing session: 390114 is an expired master token, and 390111 a removed session.
   */
  endSessions(code: "390114" | "390111") {
    for (const session of this.sessions) session.endCode ??= code;
  }

  /** Completes every running statement with `outcome`. */
  finishStatements(outcome: SnowflakeResult | HttpError) {
    for (const statement of this.statements.values()) statement.outcome ??= outcome;
  }

  override reset() {
    super.reset();
    this.statements.clear();
    this.options = FakeSnowflake.createOptions();
  }

  override stop() {
    this.encoder.stop();
    return super.stop();
  }

  protected handleRequest(request: FakeRequest) {
    const route = `${request.method} ${request.path}`;
    if (route.startsWith("GET /results/")) return this.downloadChunk(request);
    if (!request.headers["user-agent"]) throw new HttpError(400, {});
    if (route === "POST /session/v1/login-request") return this.logIn(request);
    if (route === "POST /session/token-request") return this.renewToken(request);

    const session = this.findSession(request, "token");
    if (session.isTokenExpired) throw createFailure("390112", "Your session has expired.");
    if (session.endCode) throw createFailure(session.endCode, "Session no longer exists.");
    if (route === "POST /queries/v1/query-request") return this.submitStatement(request, session);
    if (route === "POST /queries/v1/abort-request") {
      return this.abortStatement(this.findByRequestId(session, parseBody(request).requestId));
    }
    if (route === "POST /session" && request.query.get("delete") === "true") {
      session.endCode = "390111";
      return createSuccess();
    }
    if (route === "POST /telemetry/send") return createSuccess();
    const statement = this.statements.get(request.path.split("/")[2]);
    if (route === `POST /queries/${statement?.id}/abort-request`) {
      return this.abortStatement(statement);
    }
    if (route === `GET /queries/${statement?.id}/result`)
      return this.getResult(request, statement!);
    return { status: 404 };
  }

  private issueTokens() {
    const tokens = { token: `session-${randomUUID()}`, masterToken: `master-${randomUUID()}` };
    this.secrets.add(tokens.token).add(tokens.masterToken);
    return { ...tokens, isTokenExpired: false };
  }

  private findSession(request: FakeRequest, kind: "token" | "masterToken") {
    const token = /^Snowflake Token="(.+)"$/.exec(request.headers.authorization ?? "")?.[1];
    const session = this.sessions.find((candidate) => candidate[kind] === token);
    if (!session) throw createFailure("390104", "User must login again to access the service.");
    return session;
  }

  private checkCredential({ ACCOUNT_NAME, LOGIN_NAME, AUTHENTICATOR, TOKEN }: any) {
    this.secrets.add(TOKEN);
    if (`${ACCOUNT_NAME}.${LOGIN_NAME}`.toUpperCase() !== "XY12345.READER") {
      throw createFailure("390100", "Incorrect username or password was specified.");
    }
    if (AUTHENTICATOR === "PROGRAMMATIC_ACCESS_TOKEN" && TOKEN === this.accessToken) return;
    const claims = AUTHENTICATOR === "SNOWFLAKE_JWT" && verifyJwt(TOKEN, this.keys.publicKey);
    const der = this.keys.publicKey.export({ type: "spki", format: "der" });
    const issuer = `XY12345.READER.SHA256:${createHash("sha256").update(der).digest("base64")}`;
    if (claims?.iss === issuer && claims.sub === "XY12345.READER") return;
    throw createFailure("390144", `The token ${TOKEN} is invalid.`);
  }

  private logIn(request: FakeRequest) {
    const { data } = parseBody(request);
    if (!data.CLIENT_APP_ID || !data.CLIENT_APP_VERSION) throw new HttpError(400, {});
    this.checkCredential(data);
    const parameters = { ...this.options.parameters, ...checkParameters(data.SESSION_PARAMETERS) };
    const database = parseIdentifier(request.query.get("databaseName")) ?? "SHOP";
    // Without this parameter, a database that does not exist is ignored.
    if (database !== "SHOP" && parameters.CLIENT_VALIDATE_DEFAULT_PARAMETERS) {
      throw createFailure("390201", "The requested database does not exist or not authorized.");
    }
    const session = {
      ...this.issueTokens(),
      driver: data.CLIENT_APP_ID,
      parameters,
      role: parseIdentifier(request.query.get("roleName")) ?? "PUBLIC",
      warehouse: parseIdentifier(request.query.get("warehouse")),
      queryIds: [],
    };
    return createSuccess({
      token: session.token,
      validityInSeconds: 3600,
      masterToken: session.masterToken,
      masterValidityInSeconds: 14400,
      sessionId: this.sessions.push(session),
      parameters: Object.entries({ AUTOCOMMIT: true, ...parameters }).map(([name, value]) => ({
        name,
        value,
      })),
      sessionInfo: { roleName: session.role, warehouseName: session.warehouse },
    });
  }

  private renewToken(request: FakeRequest) {
    const session = this.findSession(request, "masterToken");
    if (session.endCode) throw createFailure(session.endCode, "Authentication token has expired.");
    const { requestType, oldSessionToken } = parseBody(request);
    if (requestType !== "RENEW" || oldSessionToken !== session.token) throw new HttpError(400, {});
    Object.assign(session, this.issueTokens());
    return createSuccess({ sessionToken: session.token, masterToken: session.masterToken });
  }

  private findByRequestId(session: Session, requestId: string) {
    return [...this.statements.values()].find(
      (statement) => statement.session === session && statement.requestId === requestId,
    );
  }

  private abortStatement(statement?: Statement) {
    if (!statement || statement.outcome) {
      throw createFailure("000605", "Identified SQL statement is not currently executing.");
    }
    statement.outcome = createFailure("000604", "SQL execution canceled");
    return createSuccess();
  }

  private submitStatement(request: FakeRequest, session: Session) {
    const body = parseBody(request);
    const requestId = request.query.get("requestId") ?? "";
    if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(requestId)) throw new HttpError(400, {});
    // A request that arrives twice runs twice, unless it is marked as a retry in the same session.
    let statement = request.query.has("retryCount") && this.findByRequestId(session, requestId);
    if (!statement) {
      const parameters = { ...session.parameters, ...checkParameters(body.parameters) };
      statement = { id: randomUUID(), requestId, session, body, parameters };
      const outcome = this.stubbedResults.get(body.sqlText.trim()) ?? this.runSql(statement);
      if (outcome !== "forever") statement.outcome = outcome;
      this.statements.set(statement.id, statement);
      session.queryIds.push(statement.id);
    }
    return this.getResult(request, statement);
  }

  private runSql({ body: { sqlText, bindings = {} }, session, parameters }: Statement) {
    const formatter = new Intl.DateTimeFormat("sv", { timeZone: parameters.TIMEZONE });
    this.engine.function("SESSION_DATE", () => formatter.format(this.options.now));
    this.engine.function("CURRENT_ROLE", () => session.role);
    this.engine.function("CURRENT_WAREHOUSE", () => session.warehouse);
    this.engine.function("LAST_QUERY_ID", () => session.queryIds.at(-1) ?? null);
    const sql = sqlText
      .replace("CURRENT_DATE()", "SESSION_DATE()")
      .replace("SHOW TERSE DATABASES", `SELECT 'SHOP' AS "name"`)
      .replace(
        'SHOW TERSE SCHEMAS IN DATABASE "SHOP"',
        `SELECT DISTINCT table_schema AS "name" FROM TABLES`,
      )
      .replace(/SHOW (PRIMARY|IMPORTED) KEYS IN DATABASE "SHOP"/, "SELECT * FROM $1_KEYS")
      .replace(
        /SHOW (PRIMARY|IMPORTED) KEYS IN SCHEMA "SHOP"\."(.+)"/,
        (_match, kind, schema) =>
          `SELECT * FROM ${kind}_KEYS WHERE ${kind === "PRIMARY" ? "" : "fk_"}schema_name = '${schema}'`,
      )
      .replace('"SHOP".INFORMATION_SCHEMA', "INFORMATION_SCHEMA");
    try {
      const values = Object.values<any>(bindings).map(
        ({ type, value }) => value && bindingParsers[type](value),
      );
      const { columns, rows } = this.engine.runQuery(sql, values);
      if (sql.includes("INFORMATION_SCHEMA.") && rows.length > this.options.catalogRowLimit) {
        return createFailure("090030", "Information schema query returned too much data.");
      }
      return {
        columns: columns.map(({ name, kind }) => ({
          name,
          type: columnTypes[kind],
          precision: 38,
        })),
        rows: rows.map((row) => convertRowToText(row, "hex")),
      };
    } catch (error) {
      return createFailure("001003", `SQL compilation error:\n${(error as Error).message}`);
    }
  }

  /** Only query results use Arrow, and only for a known driver that accepts the format. */
  private isArrowResult(request: FakeRequest, { session, parameters }: Statement) {
    const parameter = formatParameters[session.driver];
    return (
      this.options.isArrowEnabled &&
      request.headers.accept === "application/snowflake" &&
      parameter !== undefined &&
      (parameters[parameter] ?? "ARROW") === "ARROW"
    );
  }

  /**
   * Splits `rows` into inline rows and chunks. The second of several chunks is empty, which is
   * valid.
   */
  private splitRows(rows: unknown[][]) {
    const { inlineRows, chunkRows } = this.options;
    const chunks: unknown[][][] = [];
    for (let start = inlineRows; start < rows.length; start += chunkRows) {
      chunks.push(rows.slice(start, start + chunkRows));
    }
    if (chunks.length > 1) chunks.splice(1, 0, []);
    return { inline: rows.slice(0, inlineRows), chunks };
  }

  private async getResult(request: FakeRequest, statement: Statement): Promise<FakeResponse> {
    const { id: queryId, outcome, parameters, body } = statement;
    if (outcome instanceof HttpError) throw outcome;
    if (!outcome) {
      const code = request.method === "POST" ? "333334" : "333333";
      return createSuccess({ queryId, getResultUrl: `/queries/${queryId}/result` }, code);
    }
    const isQuery = !/^\s*(SHOW|DESC|LIST|EXPLAIN)/i.test(body.sqlText);
    const isArrow = isQuery && this.isArrowResult(request, statement);
    const columns = outcome.columns.map((column) => ({
      ...{ nullable: true, length: null, precision: null, scale: 0 },
      ...column,
    }));
    const allRows = outcome.rows.slice(0, parameters.ROWS_PER_RESULTSET || undefined);
    const encodeRows = async (rows: unknown[][]) =>
      isArrow
        ? await this.encoder.encode({ columns, rows })
        : Buffer.from(JSON.stringify(formatJsonRows({ columns, rows })).slice(1, -1));
    const { inline, chunks } = this.splitRows(allRows);
    statement.chunks = await Promise.all(chunks.map(encodeRows));

    const data: Record<string, unknown> = {
      queryId,
      statementTypeId: isQuery ? 0x1000 : 0x4400,
      queryResultFormat: isArrow ? "arrow" : "json",
      rowtype: columns,
      total: allRows.length,
      returned: allRows.length,
    };
    if (!isArrow) data.rowset = formatJsonRows({ columns, rows: inline });
    else data.rowsetBase64 = inline.length ? (await encodeRows(inline)).toString("base64") : "";
    if (chunks.length === 0) return createSuccess(data);

    data.qrmk = this.resultKey;
    if (this.options.sendsChunkHeaders) data.chunkHeaders = { [keyHeader]: this.resultKey };
    data.chunks = statement.chunks.map(({ length }, index) => ({
      url: `${getRequestOrigin(request)}/results/${queryId}/${index}?signature=${this.computeSignature(queryId)}`,
      rowCount: chunks[index].length,
      uncompressedSize: length,
      compressedSize: length,
    }));
    return createSuccess(data);
  }

  private computeSignature(queryId: string) {
    const signature = createHash("sha256").update(`${this.resultKey}${queryId}`).digest("hex");
    this.secrets.add(signature);
    return signature;
  }

  /**
   * Like cloud storage, requires the URL signature and the key, and rejects an Authorization
   * header.
   */
  private downloadChunk({ path, query, headers }: FakeRequest): FakeResponse {
    const [, , queryId, index] = path.split("/");
    if (query.get("signature") !== this.computeSignature(queryId)) return { status: 403 };
    const hasAlgorithm = this.options.sendsChunkHeaders || headers[algorithmHeader] === "AES256";
    if (headers.authorization || headers[keyHeader] !== this.resultKey || !hasAlgorithm) {
      return { status: 400 };
    }
    const body = this.statements.get(queryId)?.chunks?.[Number(index)];
    return body ? { body, gzip: true } : { status: 404 };
  }
}
