import { useOutletContext } from "react-router";
import type { ResultColumn, RunInfo, WorkspaceInfo } from "../operations.generated.ts";

/** Returns the workspace of the current route, which `WorkspacePage` provides. */
export const useWorkspace = () => useOutletContext<WorkspaceInfo>();

export type Row = Record<string, unknown>;

export const isNumeric = ({ type }: ResultColumn) =>
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]+\))$/.test(type);

export const formatCellValue = (value: unknown) =>
  value === null ? "NULL" : typeof value === "string" ? value : JSON.stringify(value);

export const getRunTitle = (run: RunInfo) =>
  run.query_file?.split("/").at(-1) ?? run.relation_name ?? `${run.verb} call`;
