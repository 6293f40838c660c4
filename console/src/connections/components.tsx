import { Badge, SimpleGrid, Stack, ThemeIcon, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { MessageText } from "../components/feedback.tsx";
import { formatSentenceCase } from "../format.ts";
import type { ConnectionSummary, ConnectorInfo } from "../operations.generated.ts";
import { categories } from "./model.ts";

export function ProviderIcon({ category }: { category: ConnectorInfo["category"] }) {
  const { Icon, color } = categories[category];
  return (
    <ThemeIcon variant="light" size={38} color={color}>
      <Icon size={20} stroke={1.75} />
    </ThemeIcon>
  );
}

const statusDisplays: Record<string, { label: string; color: string; fixHint?: string }> = {
  available: { label: "Available", color: "teal" },
  disabled: {
    label: "Disabled",
    color: "gray",
    fixHint: "Switch it on to let agents use it again.",
  },
  blocked_production: {
    label: "Blocked for agents",
    color: "red",
    fixHint: "Agents can never use production. Add a replica, or upload an export.",
  },
  credential_missing: { label: "Credential missing", color: "orange" },
};

export function StatusBadge({ connection: { status } }: { connection: ConnectionSummary }) {
  return (
    <Badge color={statusDisplays[status]?.color ?? "red"}>
      {statusDisplays[status]?.label ?? formatSentenceCase(status)}
    </Badge>
  );
}

export const StatusFixHint = ({ connection }: { connection: ConnectionSummary }) => (
  <MessageText>{statusDisplays[connection.status]?.fixHint ?? connection.fix}</MessageText>
);

type CategoryGridProps = { columnCount: number; renderCards: (category: string) => ReactNode[] };

/** Renders a heading and a card grid for each non-empty category. */
export function CategoryGrid({ columnCount, renderCards }: CategoryGridProps) {
  return Object.entries(categories).map(([category, { title }]) => {
    const cards = renderCards(category);
    return (
      cards.length > 0 && (
        <Stack key={category} component="section" aria-label={title} gap="sm">
          <Title order={2}>{title}</Title>
          <SimpleGrid cols={{ base: 1, xs: 2, lg: columnCount }}>{cards}</SimpleGrid>
        </Stack>
      )
    );
  });
}
