import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, expect, test } from "vitest";
import { Penstock } from "../support/penstock.ts";
import { repositoryRoot } from "../support/processes.ts";
import { findAuditRecords, runOperator } from "./fixture.ts";

const penstock = new Penstock();
afterAll(() => penstock.dispose());

test("migrating catalog format 1 sets token creators and the user ids of audit records", async () => {
  mkdirSync(penstock.home);
  mkdirSync(penstock.workspace);
  const catalog = new DatabaseSync(join(penstock.home, "catalog.sqlite"));
  const schemaDirectory = join(repositoryRoot, "src/catalog/schema/1");
  for (const file of readdirSync(schemaDirectory))
    catalog.exec(readFileSync(join(schemaDirectory, file), "utf8"));
  const now = Date.now();
  catalog.exec(`PRAGMA user_version = 1;
    INSERT INTO users VALUES ('owner', 0, 1), ('admin', 1, 1), ('demoted', 0, 1), ('revoked', 1, 1), ('reused', 1, ${now + 1});
    INSERT INTO workspaces VALUES ('ws.1', 'main', '${penstock.workspace}', 'owner', 0, 1 << 30, 1)`);
  const addRecord = (user: string, operation: string, detail: string) =>
    catalog
      .prepare("INSERT INTO audit VALUES (NULL, ?, ?, 'cli', '', '', ?, '', ?, 'ok', '', 0)")
      .run(now, user, operation, detail);
  for (const creator of [
    "owner",
    "admin",
    "demoted",
    "revoked",
    "removed",
    "reused",
    "unrecorded",
  ]) {
    catalog
      .prepare("INSERT INTO tokens VALUES (?1, ?1, '', 'owner', 'ws.1', ?2, 0, 0)")
      .run(`tok_${creator}`, now);
    if (creator !== "unrecorded") addRecord(creator, "tokens.create", `tok_${creator} for main`);
  }
  addRecord("admin", "users.revoke", "revoked");
  catalog.close();

  const { tokens } = await runOperator(penstock, "tokens", "list");
  expect(Object.fromEntries(tokens.map(({ id, created_by }) => [id, created_by]))).toEqual({
    tok_owner: "owner",
    tok_admin: "admin",
    tok_unrecorded: "owner",
  });
  const { users } = await runOperator(penstock, "users", "list");
  const { user_id } = users.find(({ name }) => name === "owner");
  expect(await findAuditRecords(penstock, "--user", user_id)).toMatchObject([{ user: "owner" }]);
  expect(await findAuditRecords(penstock, "--user", "reused")).toMatchObject([{ user_id: "" }]);
});
