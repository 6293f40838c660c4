import { useOperationQuery } from "../api.ts";
import { IconBucket, IconCloud, IconDatabase } from "../icons.ts";
import type {
  ConnectionInfo,
  ConnectionSummary,
  SecretChangeInput,
} from "../operations.generated.ts";

export const useConnectors = () => useOperationQuery("connections.types", {});

export type Settings = Record<string, string>;

/** The fields that the form both reads and writes. */
export type EditableFields = Pick<
  ConnectionInfo,
  "name" | "display_name" | "environment" | "enabled" | "owner" | "grants" | "workspaces" | "rules"
>;

/** A null change deletes the secret. */
export type SecretChange = SecretChangeInput | null;

export const categories = {
  database: { title: "Databases", Icon: IconDatabase, color: "brand" },
  storage: { title: "Object storage", Icon: IconBucket, color: "violet" },
  cloud: { title: "Cloud accounts", Icon: IconCloud, color: "orange" },
};

export const environments = ["development", "test", "staging", "production"];

export const grantDescriptions: Record<string, string> = {
  schema: "Describe tables and columns.",
  sample: "Run read-only queries.",
  list: "Browse names.",
  metadata: "See sizes, times and a file's columns.",
  read: "Download and query files.",
  write: "Upload files.",
  identity: "See who the credential is.",
  inventory: "List the account's resources.",
};

export const buildConnectionUrl = ({ connection_id }: Pick<ConnectionSummary, "connection_id">) =>
  `/connections/${connection_id}`;
