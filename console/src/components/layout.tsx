import { Anchor, Box, Group, Paper, Stack, Table, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { IconArrowLeft } from "../icons.ts";

type PageProps = {
  title: string;
  description?: ReactNode;
  backLink?: { to: string; label: string };
  actions?: ReactNode;
  children: ReactNode;
};

export function Page({ title, description, backLink, actions, children }: PageProps) {
  return (
    <Stack gap="lg">
      <title>{`${title} · Penstock`}</title>
      <Stack gap={6}>
        {backLink && (
          <Anchor component={Link} to={backLink.to} size="sm" c="dimmed" w="fit-content">
            <Group gap={4} component="span" wrap="nowrap">
              <IconArrowLeft size={14} /> {backLink.label}
            </Group>
          </Anchor>
        )}
        <Group justify="space-between" align="start" gap="sm">
          <Box miw={0} flex="1 1 18rem">
            <Title order={1}>{title}</Title>
            {description && (
              <Text
                component="div"
                size="sm"
                c="dimmed"
                mt={4}
                style={{ overflowWrap: "anywhere" }}
              >
                {description}
              </Text>
            )}
          </Box>
          {actions && <Group gap="xs">{actions}</Group>}
        </Group>
      </Stack>
      {children}
    </Stack>
  );
}

type SectionProps = {
  title: string;
  description?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
};

export function Section({ title, description, actions, children }: SectionProps) {
  return (
    <Paper component="section" aria-label={title} p={{ base: "md", sm: "lg" }}>
      <Stack>
        <Group justify="space-between" align="start" gap="sm">
          <Box flex="1 1 14rem">
            <Title order={2}>{title}</Title>
            {description && (
              <Text size="sm" c="dimmed" mt={2} style={{ overflowWrap: "anywhere" }}>
                {description}
              </Text>
            )}
          </Box>
          {actions}
        </Group>
        {children}
      </Stack>
    </Paper>
  );
}

type CardHeadingProps = { to: string; title: string; children: ReactNode };

/** The title link of a card with the `clickable` class. `children` is the subtitle. */
export function CardHeading({ to, title, children }: CardHeadingProps) {
  return (
    <Box miw={0} flex={1}>
      <Text component={Link} to={to} className="stretched-link" fw={600} display="block" truncate>
        {title}
      </Text>
      <Text size="xs" c="dimmed" truncate>
        {children}
      </Text>
    </Box>
  );
}

type Column<T> = {
  title: string;
  renderCell: (item: T) => ReactNode;
  isRightAligned?: boolean;
  /** Hides the column below the `md` breakpoint. */
  isHiddenOnMobile?: boolean;
  /** Expands the column to the remaining table width. */
  fillsWidth?: boolean;
};

type ListTableProps<T> = {
  label: string;
  items: T[];
  columns: Column<T>[];
  hasClickableRows?: boolean;
};

export function ListTable<T>({ label, items, columns, hasClickableRows }: ListTableProps<T>) {
  const getCellProps = ({ isRightAligned, isHiddenOnMobile, fillsWidth }: Column<T>) =>
    ({
      ta: isRightAligned ? "right" : "left",
      visibleFrom: isHiddenOnMobile ? "md" : undefined,
      className: fillsWidth ? "fill-column" : isRightAligned ? "numeric-column" : undefined,
    }) as const;
  return (
    <Paper style={{ overflowX: "auto" }}>
      <Table aria-label={label}>
        <Table.Thead>
          <Table.Tr>
            {columns.map((column) => (
              <Table.Th key={column.title} {...getCellProps(column)}>
                {column.title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {items.map((item, rowIndex) => (
            <Table.Tr key={rowIndex} className={hasClickableRows ? "clickable" : undefined}>
              {columns.map((column) => (
                <Table.Td key={column.title} {...getCellProps(column)}>
                  {column.renderCell(item)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Paper>
  );
}

/** The dimmed second line of a table cell. */
export const SecondaryText = ({ children }: { children: ReactNode }) => (
  <Text size="xs" c="dimmed" lineClamp={2} style={{ overflowWrap: "anywhere" }}>
    {children}
  </Text>
);
