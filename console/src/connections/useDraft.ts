import { useState } from "react";
import { callOperation } from "../api.ts";
import type { ConnectionInfo, ConnectorInfo } from "../operations.generated.ts";
import { useCurrentUser } from "../session.ts";
import { useEdits } from "../useEdits.ts";
import type { EditableFields, SecretChange, Settings } from "./model.ts";

const deriveConnectionName = (displayName: string) =>
  (
    displayName
      .toLowerCase()
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .match(/[a-z0-9]+/g) ?? []
  ).join("-");

/**
 * Overlays the form's edits on the latest `savedConnection`. The edits are sent with the revision
 * at which editing began, so a save cannot overwrite a concurrent change by an agent or another
 * user.
 */
export function useDraft(connector: ConnectorInfo, savedConnection?: ConnectionInfo) {
  const owner = useCurrentUser().name;
  const { base, edits, addEdits, rebaseEdits } = useEdits<typeof savedConnection, EditableFields>(
    savedConnection,
  );
  const [settings, setSettings] = useState<Settings>({});
  const [secrets, setSecrets] = useState<Record<string, SecretChange | undefined>>({});

  const defaultValues: EditableFields = {
    name: deriveConnectionName(edits.display_name ?? ""),
    display_name: "",
    environment: "",
    enabled: true,
    owner,
    grants: connector.default_grants,
    workspaces: [],
    rules: "",
  };
  const values: EditableFields = { ...(savedConnection ?? defaultValues), ...edits };
  const secretChanges: Record<string, SecretChange> = {};
  for (const [name, change] of Object.entries(secrets)) {
    if (change === undefined) continue;
    const hasEffect =
      change === null ||
      change.value ||
      change.variable ||
      (change.store && savedConnection?.credentials[name]);
    if (hasEffect) secretChanges[name] = change;
  }

  const allSettings = { ...savedConnection?.settings, ...settings };

  return {
    values,
    settings: allSettings,
    usesOAuth: connector.oauth && (allSettings.auth || "browser") === "browser",
    secrets,
    isChanged: [edits, settings, secretChanges].some(
      (changeSet) => Object.keys(changeSet).length > 0,
    ),
    base,
    rebaseEdits,
    setValues: addEdits,
    // `setSettings` and `setSecret` call `addEdits` to record the base revision.
    setSettings: (changes: Settings) => {
      addEdits({});
      setSettings((previousState) => ({ ...previousState, ...changes }));
    },
    setSecret: (name: string, change: SecretChange | undefined) => {
      addEdits({});
      setSecrets((previousState) => ({ ...previousState, [name]: change }));
    },
    /** Calls `connections.edit` if `savedConnection` is set, and `connections.add` otherwise. */
    saveConnection: () => {
      const changes = { settings, secrets: secretChanges };
      return savedConnection
        ? callOperation("connections.edit", {
            connection: savedConnection.connection_id,
            revision: base?.revision,
            ...edits,
            ...changes,
          })
        : callOperation("connections.add", { type: connector.type, ...values, ...changes });
    },
  };
}

export type Draft = ReturnType<typeof useDraft>;
