import { useOperationQuery } from "../api.ts";
import { useCurrentUser } from "../session.ts";
import { SearchSelect } from "./SearchSelect.tsx";

/** Renders nothing unless the current user is an admin and there are at least two users. */
export function OwnerSelect({
  value,
  onChange,
}: {
  value: string;
  onChange: (name: string) => void;
}) {
  const { data } = useOperationQuery("users.list", {}, { enabled: useCurrentUser().isAdmin });
  const userNames = data?.users.map(({ name }) => name) ?? [];
  if (userNames.length < 2) return null;
  return (
    <SearchSelect
      label="Owner"
      options={userNames.map((name) => ({ value: name, label: name }))}
      value={value}
      onChange={onChange}
    />
  );
}
