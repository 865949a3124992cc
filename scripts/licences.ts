// A build step: the bundle holds other people's code, so their licences ship beside it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder, { withFileTypes: true }).filter(
    (entry) => entry.isFile() && /^(licen[cs]e|notice)/i.test(entry.name),
  );
  return [
    `${name} ${version} (${license})`,
    ...files.map((file) => readFileSync(join(folder, file.name), "utf8").trim()),
  ].join("\n\n");
}

export const licences = {
  name: "licences",
  generateBundle(_options, bundle) {
    const modules = Object.values(bundle).flatMap((chunk) => chunk.moduleIds ?? []);
    const folders = new Set(modules.filter((id) => id.startsWith("/")).flatMap((id) => PACKAGE_FOLDER.exec(id) ?? []));
    const source = [...folders]
      .map(noticeOf)
      .sort()
      .join(`\n\n${"-".repeat(80)}\n\n`);
    this.emitFile({ type: "asset", fileName: "THIRD-PARTY-LICENCES.txt", source });
  },
};
