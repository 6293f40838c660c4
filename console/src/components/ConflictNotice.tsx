import { Button, Group, Stack, Text } from "@mantine/core";
import { WarningAlert } from "./feedback.tsx";

/** A record's values as text, keyed by field label. */
export type FieldValues = Record<string, string>;

type Props = {
  base: FieldValues;
  current: FieldValues;
  onKeep: () => void;
  onDiscard: () => void;
};

/**
 * Shown when a save fails with `conflict`. Lists the fields that differ between `base` and
 * `current`.
 */
export function ConflictNotice({ base, current, onKeep, onDiscard }: Props) {
  const changedLabels = Object.keys({ ...base, ...current }).filter(
    (label) => base[label] !== current[label],
  );
  return (
    <WarningAlert role="alert" title="Not saved: this was changed elsewhere while you were editing">
      <Stack gap="xs">
        <Text size="sm">
          Your edits are still in the form. Keep them to apply them on top of the other change, then
          review the form and save again.
        </Text>
        <Group gap="xs">
          <Button size="xs" onClick={onKeep}>
            Keep my edits
          </Button>
          <Button size="xs" variant="default" onClick={onDiscard}>
            Discard my edits
          </Button>
        </Group>
        {changedLabels.map((label) => (
          <Text size="sm" key={label} style={{ whiteSpace: "pre-wrap" }}>
            <b>{label}</b> is now: {current[label] || "none"}
          </Text>
        ))}
      </Stack>
    </WarningAlert>
  );
}
