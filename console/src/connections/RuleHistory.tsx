import { Accordion, Button, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { useOperationQuery } from "../api.ts";
import { ModalWindow, CodeBlock } from "../components/controls.tsx";
import { QueryBoundary, RelativeTime } from "../components/feedback.tsx";
import type { RuleVersionExcerpt } from "../operations.generated.ts";

type Props = { connectionId: string; onRestore: (rules: string) => void };

function VersionText({ connectionId, version, onRestore }: Props & { version: number }) {
  const query = useOperationQuery("connections.rules", {
    connection: connectionId,
    version,
  });
  return (
    <QueryBoundary query={query}>
      {({ rules = "" }) => (
        <Stack gap="xs">
          <CodeBlock text={rules || "(empty)"} label={`Version ${version}`} />
          <Button size="xs" w="fit-content" onClick={() => onRestore(rules)}>
            Restore this version
          </Button>
        </Stack>
      )}
    </QueryBoundary>
  );
}

const formatAuthor = ({ user, agent_workspace }: RuleVersionExcerpt) =>
  agent_workspace ? `the agent in ${agent_workspace}` : (user ?? "unknown author");

/**
 * Lists the saved versions of a connection's rules. `onRestore` receives the text of the selected
 * version.
 */
export function RuleHistory({ onClose, ...props }: Props & { onClose: () => void }) {
  const query = useOperationQuery("connections.rules", {
    connection: props.connectionId,
  });
  const [expandedVersion, setExpandedVersion] = useState<string | null>(null);
  return (
    <ModalWindow title="History of the rules" size="lg" centered={false} onClose={onClose}>
      <QueryBoundary query={query}>
        {({ versions = [] }) => (
          <Stack gap="xs">
            <Text size="sm" c="dimmed">
              {versions.length > 0
                ? "Restoring puts a version in the form. It takes effect when you save."
                : "No rules have been saved."}
            </Text>
            <Accordion value={expandedVersion} onChange={setExpandedVersion}>
              {versions.map((ruleVersion) => (
                <Accordion.Item key={ruleVersion.version} value={String(ruleVersion.version)}>
                  <Accordion.Control>
                    <Text component="span" display="block" size="sm">
                      <b>Version {ruleVersion.version}</b> · {formatAuthor(ruleVersion)} ·{" "}
                      <RelativeTime time={ruleVersion.saved_at} />
                    </Text>
                    <Text component="span" display="block" size="xs" c="dimmed" truncate>
                      {ruleVersion.excerpt || "(empty)"}
                    </Text>
                  </Accordion.Control>
                  <Accordion.Panel>
                    {expandedVersion === String(ruleVersion.version) && (
                      <VersionText {...props} version={ruleVersion.version} />
                    )}
                  </Accordion.Panel>
                </Accordion.Item>
              ))}
            </Accordion>
          </Stack>
        )}
      </QueryBoundary>
    </ModalWindow>
  );
}
