/**
 * Returns one page of an object listing with delimiter "/". `token` encodes the last name listed.
 */
export function listObjectPage(
  keys: Iterable<string>,
  prefix: string,
  token: string | null,
  pageSize: number,
) {
  const groupedNames = [...keys]
    .filter((key) => key.startsWith(prefix))
    .map((key) => key.slice(0, key.indexOf("/", prefix.length) + 1 || undefined));
  const startAfter = Buffer.from(token ?? "", "base64").toString();
  const remainingNames = [...new Set(groupedNames)].sort().filter((name) => name > startAfter);
  const names = remainingNames.slice(0, pageSize);
  const isPrefix = (name: string) => name.endsWith("/") && name !== prefix;
  return {
    keys: names.filter((name) => !isPrefix(name)),
    prefixes: names.filter(isPrefix),
    nextToken:
      remainingNames.length > pageSize ? Buffer.from(names.at(-1)!).toString("base64") : undefined,
  };
}

/** Creates the response to a GET of `body`, honoring the Range header `range`. */
export function createRangeResponse(
  body: Buffer,
  range: string | undefined,
  headers: Record<string, string>,
) {
  const [, firstByte, lastByte] = /^bytes=(\d+)-(\d*)$/.exec(range ?? "") ?? [];
  if (firstByte === undefined) return { body, headers };
  const part = body.subarray(Number(firstByte), lastByte ? Number(lastByte) + 1 : undefined);
  const contentRange = `bytes ${firstByte}-${Number(firstByte) + part.length - 1}/${body.length}`;
  return { status: 206, body: part, headers: { ...headers, "content-range": contentRange } };
}
