import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import tseslint from "typescript-eslint";

export default tseslint.config(
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ["console/**"],
    extends: [tseslint.configs.strict, reactHooks.configs.flat.recommended],
  },
  // Tests and benchmarks read response envelopes as untyped JSON.
  { files: ["tests/**", "bench/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
);
