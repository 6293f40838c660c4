import {
  Button,
  Code,
  Group,
  SegmentedControl,
  Select,
  Stack,
  Text,
  TextInput,
} from "@mantine/core";
import { useState } from "react";
import { callOperation, useOperationQuery } from "../api.ts";
import {
  DestructiveButton,
  FormDialog,
  ModalWindow,
  CopyableCodeBlock,
} from "../components/controls.tsx";
import { QueryBoundary, RelativeTime } from "../components/feedback.tsx";
import { SecondaryText, ListTable, Section } from "../components/layout.tsx";
import { IconKey } from "../icons.ts";
import { useCurrentUser } from "../session.ts";
import { useWorkspace } from "./model.ts";

const hostOptions = [
  { value: "claude-code", label: "Claude Code" },
  { value: "claude-desktop", label: "Claude Desktop" },
  { value: "codex", label: "Codex" },
  { value: "cursor", label: "Cursor" },
  { value: "vscode", label: "VS Code" },
];
const expiryOptions = [
  { value: "30", label: "In 30 days" },
  { value: "90", label: "In 90 days" },
  { value: "365", label: "In a year" },
  { value: "0", label: "Never" },
];

function McpConfigSection() {
  const workspace = useWorkspace().name;
  const [host, setHost] = useState("claude-code");
  // The stdio transport runs the `penstock` command, which only the operator can use, so members
  // default to HTTP.
  const [transport, setTransport] = useState(useCurrentUser().isAdmin ? "stdio" : "http");
  const configQuery = useOperationQuery(
    "mcp.config",
    { workspace, host, http: transport === "http" },
    { isPaged: true },
  );
  return (
    <Section
      title="MCP snippet"
      description="Add this to your agent's host, and the agent works in this workspace."
    >
      <Group gap="xs">
        <Select
          aria-label="Host"
          w={180}
          data={hostOptions}
          value={host}
          onChange={(newHost) => newHost && setHost(newHost)}
        />
        <SegmentedControl
          aria-label="Where the agent runs"
          value={transport}
          onChange={setTransport}
          data={[
            { value: "stdio", label: "On Penstock's host" },
            { value: "http", label: "Over HTTP" },
          ]}
        />
      </Group>
      <QueryBoundary query={configQuery}>
        {({ file, snippet }) => <CopyableCodeBlock label={file} text={snippet} />}
      </QueryBoundary>
      {transport === "http" && (
        <Text size="sm" c="dimmed">
          Create a token below. Set <Code>PENSTOCK_TOKEN</Code> to it, or paste it when the host
          asks.
        </Text>
      )}
    </Section>
  );
}

function CreateTokenDialog({
  onCreated,
  onClose,
}: {
  onCreated: (token: string) => void;
  onClose: () => void;
}) {
  const workspace = useWorkspace().name;
  const [name, setName] = useState("");
  const [expiryDays, setExpiryDays] = useState<string | null>("90");
  const createToken = async () =>
    onCreated(
      (
        await callOperation("tokens.create", {
          workspace,
          name,
          days: Number(expiryDays) || null,
        })
      ).token,
    );
  return (
    <FormDialog title="New token" confirmLabel="Create" onConfirm={createToken} onClose={onClose}>
      <TextInput
        label="Name"
        placeholder="Where it is used"
        required
        data-autofocus
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      <Select label="Expires" data={expiryOptions} value={expiryDays} onChange={setExpiryDays} />
    </FormDialog>
  );
}

function TokensSection() {
  const tokensQuery = useOperationQuery("tokens.list", { workspace: useWorkspace().name });
  const [isCreating, setIsCreating] = useState(false);
  const [createdToken, setCreatedToken] = useState<string>();
  const renderOptionalTime = (value: string | null) =>
    value ? <RelativeTime time={value} /> : "Never";
  return (
    <Section
      title="Tokens"
      description="Each lets an agent reach this workspace over HTTP, as its owner."
      actions={
        <Button
          variant="default"
          leftSection={<IconKey size={16} />}
          onClick={() => setIsCreating(true)}
        >
          New token
        </Button>
      }
    >
      <QueryBoundary query={tokensQuery}>
        {({ tokens }) =>
          tokens.length > 0 && (
            <ListTable
              label="Tokens"
              items={tokens}
              columns={[
                {
                  title: "Name",
                  renderCell: ({ name, id }) => (
                    <>
                      {name}
                      <SecondaryText>{id}</SecondaryText>
                    </>
                  ),
                },
                {
                  title: "Created by",
                  isHiddenOnMobile: true,
                  renderCell: (token) => token.created_by,
                },
                {
                  title: "Last used",
                  isHiddenOnMobile: true,
                  renderCell: (token) => renderOptionalTime(token.last_used_at),
                },
                {
                  title: "Expires",
                  isHiddenOnMobile: true,
                  renderCell: (token) => renderOptionalTime(token.expires_at),
                },
                {
                  title: "",
                  isRightAligned: true,
                  renderCell: (token) => (
                    <DestructiveButton
                      key={token.id}
                      size="xs"
                      actionLabel="Revoke"
                      targetName={token.name || token.id}
                      effectDescription="An agent that uses it is refused from its next call."
                      onConfirm={() => callOperation("tokens.revoke", { id: token.id })}
                    />
                  ),
                },
              ]}
            />
          )
        }
      </QueryBoundary>
      {isCreating && (
        <CreateTokenDialog onCreated={setCreatedToken} onClose={() => setIsCreating(false)} />
      )}
      {createdToken && (
        <ModalWindow
          title="Copy the token now: it is not shown again"
          onClose={() => setCreatedToken(undefined)}
        >
          <CopyableCodeBlock label="Token" text={createdToken} />
        </ModalWindow>
      )}
    </Section>
  );
}

export const AgentTab = () => (
  <Stack>
    <McpConfigSection />
    <TokensSection />
  </Stack>
);
