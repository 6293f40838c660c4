import { Badge, Box, Group, Paper, Text, ThemeIcon } from "@mantine/core";
import { Link } from "react-router";
import { formatCount, buildWorkspaceUrl } from "../format.ts";
import { IconDatabase, IconFile, IconTable } from "../icons.ts";
import type { LineageTree } from "../operations.generated.ts";
import { useWorkspace } from "./model.ts";

const nodeSize = { width: 236, height: 58 };
const nodeGap = { x: 64, y: 14 };

type LayoutNode = {
  node: LineageTree;
  inputs: Set<LayoutNode>;
  level: number;
  x: number;
  y: number;
};

/**
 * Positions each distinct node once, to the left of all nodes that depend on it. The tree repeats a
 * shared input, and lists that input's own `inputs` only at its first occurrence.
 */
function computeLayout(root: LineageTree) {
  const layoutNodesByKey = new Map<string, LayoutNode>();
  const topologicalOrder: LayoutNode[] = [];
  const visitNode = (node: LineageTree): LayoutNode => {
    const key = `${node.kind} ${node.name}`;
    const existingNode = layoutNodesByKey.get(key);
    if (existingNode) return existingNode;
    const layoutNode = { node, inputs: new Set(node.inputs.map(visitNode)), level: 0, x: 0, y: 0 };
    layoutNodesByKey.set(key, layoutNode);
    topologicalOrder.push(layoutNode);
    return layoutNode;
  };
  visitNode(root);
  for (const { inputs, level } of topologicalOrder.toReversed()) {
    for (const input of inputs) input.level = Math.max(input.level, level + 1);
  }

  // Each leaf node gets its own row. Every other node is centered vertically on its inputs.
  const maxLevel = Math.max(...topologicalOrder.map(({ level }) => level));
  const rowHeight = nodeSize.height + nodeGap.y;
  let rowCount = 0;
  const nextFreeYByLevel: number[] = [];
  for (const layoutNode of topologicalOrder) {
    const inputYs = [...layoutNode.inputs].map(({ y }) => y);
    const preferredY = inputYs.length
      ? (Math.min(...inputYs) + Math.max(...inputYs)) / 2
      : rowCount++ * rowHeight;
    layoutNode.x = (maxLevel - layoutNode.level) * (nodeSize.width + nodeGap.x);
    layoutNode.y = Math.max(preferredY, nextFreeYByLevel[layoutNode.level] ?? 0);
    nextFreeYByLevel[layoutNode.level] = layoutNode.y + rowHeight;
  }
  return topologicalOrder;
}

/**
 * Returns the SVG path from `sourceNode` to `targetNode`. It crosses intermediate columns on the
 * nearest horizontal line that intersects no node.
 */
function buildEdgePath(sourceNode: LayoutNode, targetNode: LayoutNode, layoutNodes: LayoutNode[]) {
  const [startY, endY] = [sourceNode.y + nodeSize.height / 2, targetNode.y + nodeSize.height / 2];
  const intermediateNodes = layoutNodes.filter(({ x }) => x > sourceNode.x && x < targetNode.x);
  const routeY =
    [startY, ...intermediateNodes.map(({ y }) => y + nodeSize.height + nodeGap.y / 2)]
      .filter((candidateY) =>
        intermediateNodes.every(({ y }) => candidateY < y || candidateY > y + nodeSize.height),
      )
      .sort((a, b) => Math.abs(a - startY) - Math.abs(b - startY))[0] ?? startY;
  const buildCurve = (x: number, y1: number, y2: number) =>
    `C${x + nodeGap.x / 2},${y1} ${x + nodeGap.x / 2},${y2} ${x + nodeGap.x - 6},${y2}`;
  const startX = sourceNode.x + nodeSize.width;
  const horizontalSegment = intermediateNodes.length
    ? `${buildCurve(startX, startY, routeY)} H${targetNode.x - nodeGap.x}`
    : "";
  return `M${startX},${startY} ${horizontalSegment} ${buildCurve(targetNode.x - nodeGap.x, routeY, endY)}`;
}

function LineageNode({ layoutNode: { node, x, y, level } }: { layoutNode: LayoutNode }) {
  const workspace = useWorkspace().name;
  const isSource = node.connection !== undefined && node.connection !== "DUCKDB";
  const [Icon, color] =
    node.kind === "file"
      ? [IconFile, "violet"]
      : isSource
        ? [IconDatabase, "brand"]
        : [IconTable, "orange"];
  const linkUrl =
    node.run_id &&
    level > 0 &&
    (node.kind === "relation"
      ? buildWorkspaceUrl(workspace, "relations", node.name)
      : buildWorkspaceUrl(workspace, "runs", node.run_id));
  const subtitleItems = [
    node.connection ?? node.kind,
    node.row_count !== undefined && formatCount(node.row_count, "row"),
  ];
  return (
    <Paper
      component="li"
      className={linkUrl ? "clickable" : undefined}
      title={[node.name, node.query_file, ...(node.stale_reasons ?? [])].filter(Boolean).join("\n")}
      pos="absolute"
      px="xs"
      shadow="xs"
      style={{ ...nodeSize, left: x, top: y, listStyle: "none" }}
    >
      <Group h="100%" gap="xs" wrap="nowrap">
        <ThemeIcon
          variant={level === 0 ? "filled" : "light"}
          size={32}
          color={level === 0 ? undefined : color}
        >
          <Icon size={18} stroke={1.75} />
        </ThemeIcon>
        <Box miw={0} flex={1}>
          <Text size="sm" fw={550} truncate>
            {linkUrl ? (
              <Link to={linkUrl} className="stretched-link">
                {node.name}
              </Link>
            ) : (
              node.name
            )}
          </Text>
          <Text size="xs" c="dimmed" truncate>
            {subtitleItems.filter(Boolean).join(" · ")}
          </Text>
        </Box>
        {node.stale && (
          <Badge color="orange" size="xs">
            Stale
          </Badge>
        )}
      </Group>
    </Paper>
  );
}

export function LineageGraph({ tree }: { tree: LineageTree }) {
  const layoutNodes = computeLayout(tree);
  const width = Math.max(...layoutNodes.map(({ x }) => x)) + nodeSize.width;
  const height = Math.max(...layoutNodes.map(({ y }) => y)) + nodeSize.height;
  return (
    <Box
      className="lineage-graph"
      tabIndex={0}
      role="group"
      aria-label="Sources, from left to right"
    >
      <Box pos="relative" mx="auto" style={{ width, height }}>
        <svg width={width} height={height} overflow="visible" aria-hidden>
          {layoutNodes.flatMap((targetNode, i) =>
            [...targetNode.inputs].map((sourceNode, j) => (
              <g key={`${i} ${j}`} className="edge">
                <path
                  d={buildEdgePath(sourceNode, targetNode, layoutNodes)}
                  fill="none"
                  strokeWidth={1.5}
                />
                <path
                  d={`M${targetNode.x - 1},${targetNode.y + nodeSize.height / 2} l-7,-4 v8 z`}
                  stroke="none"
                />
              </g>
            )),
          )}
        </svg>
        <Box component="ul" m={0} p={0}>
          {layoutNodes.map((layoutNode, i) => (
            <LineageNode key={i} layoutNode={layoutNode} />
          ))}
        </Box>
      </Box>
    </Box>
  );
}
