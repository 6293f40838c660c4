import { useState } from "react";

/** Applies to `currentItems` the additions and removals from `baseItems` to `editedItems`. */
const mergeLists = (baseItems: unknown[], editedItems: unknown[], currentItems: unknown[]) => [
  ...currentItems.filter((item) => editedItems.includes(item) || !baseItems.includes(item)),
  ...editedItems.filter((item) => !baseItems.includes(item) && !currentItems.includes(item)),
];

/**
 * Tracks a form's unsaved edits of `savedRecord`. `base` is the record at the time of the first
 * edit. Send its revision with the edits, so that the broker rejects them after a concurrent
 * change.
 */
export function useEdits<SavedRecord extends object | undefined, Edits extends object>(
  savedRecord: SavedRecord,
) {
  const [state, setState] = useState<{ base: SavedRecord; edits: Partial<Edits> }>();
  return {
    base: state ? state.base : savedRecord,
    edits: state?.edits ?? ({} as Partial<Edits>),
    addEdits: (changes: Partial<Edits>) =>
      setState((previousState) => ({
        base: previousState ? previousState.base : savedRecord,
        edits: { ...previousState?.edits, ...changes },
      })),
    clearEdits: () => setState(undefined),
    /**
     * Sets `base` to `savedRecord`. Edited lists are merged with the concurrent additions and
     * removals.
     */
    rebaseEdits: () =>
      setState((previousState) => {
        if (!previousState) return previousState;
        const getList = (record: SavedRecord, key: string) =>
          (record as Record<string, unknown[]>)[key] ?? [];
        const entries = Object.entries(previousState.edits).map(([key, value]) => [
          key,
          Array.isArray(value)
            ? mergeLists(getList(previousState.base, key), value, getList(savedRecord, key))
            : value,
        ]);
        return { base: savedRecord, edits: Object.fromEntries(entries) };
      }),
  };
}
