// Bundles the console and prints each output file as a C++ initializer: {path, content type,
// bytes}.
import { extname } from "node:path";
import react from "@vitejs/plugin-react";
import { build } from "vite";

const contentTypes: Record<string, string> = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".md": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

function formatCppStringLiteral(content: string | Uint8Array) {
  const escapeByte = (byte: string) => "\\" + byte.charCodeAt(0).toString(8).padStart(3, "0");
  const text = Buffer.from(content).toString("latin1");
  return `"${text.replace(/[^ -~]|["\\?]/g, escapeByte)}"sv`;
}

const buildResult = await build({
  root: import.meta.dirname,
  configFile: false,
  logLevel: "error",
  plugins: [react()],
  build: {
    write: false,
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    license: { fileName: "assets/licenses.md" },
  },
});
if (!("output" in buildResult))
  throw new Error("Expected one bundle from Vite, but the build result has no `output`.");

for (const file of buildResult.output) {
  const contentType = contentTypes[extname(file.fileName)];
  if (!contentType)
    throw new Error(`\`contentTypes\` has no entry for the extension of ${file.fileName}.`);
  const content = file.type === "chunk" ? file.code : file.source;
  console.log(`{"/${file.fileName}", "${contentType}", ${formatCppStringLiteral(content)}},`);
}
