import { Select, type SelectProps } from "@mantine/core";
import { useState } from "react";

type Props = Omit<SelectProps, "data" | "value" | "onChange"> & {
  options: { value: string; label: string }[];
  value: string;
  onChange: (value: string) => void;
};

/**
 * A searchable select. On Enter or blur, text that matches exactly one option selects it. Other
 * text is a validation error that blocks submission, so that the previous value is not saved by
 * mistake.
 */
export function SearchSelect({ options, value, onChange, ...props }: Props) {
  const [isOpen, setIsOpen] = useState(false);
  // The input text that is not yet resolved to an option.
  const [typedText, setTypedText] = useState<string>();
  const [error, setError] = useState<string>();

  const selectOption = (selectedValue: string) => {
    setTypedText(undefined);
    setError(undefined);
    setIsOpen(false);
    if (selectedValue !== value) onChange(selectedValue);
  };
  const resolveTypedText = (text: string) => {
    const searchText = text.trim().toLowerCase();
    const matches = options.filter(({ label }) => label.toLowerCase().includes(searchText));
    const match =
      matches.find(({ label }) => label.toLowerCase() === searchText) ??
      (matches.length === 1 ? matches[0] : undefined);
    if (match) selectOption(match.value);
    else if (searchText === "") selectOption(value);
    else setError(`"${text}" does not identify one option. Choose from the list.`);
  };

  return (
    <Select
      {...props}
      searchable
      data={options}
      value={value || null}
      searchValue={typedText ?? options.find((option) => option.value === value)?.label ?? ""}
      dropdownOpened={isOpen}
      onDropdownOpen={() => setIsOpen(true)}
      onDropdownClose={() => setIsOpen(false)}
      error={error}
      // Filtering is disabled after an error, because the rejected text could hide every option.
      filter={error ? ({ options }) => options : undefined}
      ref={(input) => input?.setCustomValidity(error ?? "")}
      onOptionSubmit={selectOption}
      onInput={({ currentTarget }) => {
        setTypedText(currentTarget.value);
        setError(undefined);
      }}
      onBlur={() => typedText !== undefined && resolveTypedText(typedText)}
      onKeyDown={(event) => {
        if (event.key !== "Enter" || typedText === undefined) return;
        event.preventDefault();
        // Mantine selects the option that is highlighted with the arrow keys, if there is one.
        const optionList = document.getElementById(
          event.currentTarget.getAttribute("aria-controls") ?? "",
        );
        if (!optionList?.querySelector("[data-combobox-selected]")) resolveTypedText(typedText);
      }}
    />
  );
}
