import { createTheme, type CSSVariablesResolver } from "@mantine/core";

export const theme = createTheme({
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  fontFamilyMonospace:
    'ui-monospace, "JetBrains Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
  headings: {
    fontWeight: "600",
    sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1rem" }, h3: { fontSize: "0.9375rem" } },
  },
  primaryColor: "brand",
  primaryShade: 7,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  // prettier-ignore
  colors: {
    brand: ["#ecfafd", "#d3f2f9", "#a9e4f1", "#7ad2e6", "#4bbdd8", "#26a5c4", "#148aa8", "#0e7490", "#115e75", "#134c5e"],
    dark: ["#dde2e8", "#b9c1cb", "#94a0ad", "#6b7785", "#333c47", "#29313b", "#20272f", "#191f26", "#13181e", "#0e1216"],
  },
  components: {
    Badge: { defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 550, lts: 0 } },
    Card: { defaultProps: { withBorder: true } },
    Paper: { defaultProps: { withBorder: true } },
    Modal: {
      defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } },
      styles: { title: { fontWeight: 600, overflowWrap: "anywhere" } },
    },
    Select: { defaultProps: { allowDeselect: false } },
    Table: { defaultProps: { verticalSpacing: "xs", horizontalSpacing: "md" } },
    InputWrapper: {
      defaultProps: { inputWrapperOrder: ["label", "input", "description", "error"] },
    },
  },
});

// In the dark scheme, `light` variants use a translucent color, which is less prominent than
// Mantine's opaque default.
const darkTintVariables = ["brand", "teal", "red", "orange", "yellow", "violet", "gray"].flatMap(
  (name) => {
    const formatTranslucentColor = (opacityPercent: number) =>
      `color-mix(in srgb, var(--mantine-color-${name}-5) ${opacityPercent}%, transparent)`;
    return [
      [`--mantine-color-${name}-light`, formatTranslucentColor(15)],
      [`--mantine-color-${name}-light-hover`, formatTranslucentColor(22)],
      [`--mantine-color-${name}-light-color`, `var(--mantine-color-${name}-3)`],
    ];
  },
);

export const resolveCssVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--app-background": "#f7f8fa",
    "--app-border-color": "#e3e6ea",
    "--mantine-color-text": "#18212b",
    "--mantine-color-dimmed": "#5f6b78",
    "--mantine-color-placeholder": "#8a94a0",
  },
  dark: {
    "--app-background": "#13181e",
    "--app-border-color": "#2b333d",
    ...Object.fromEntries(darkTintVariables),
  },
});
