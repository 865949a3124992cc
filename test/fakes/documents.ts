// Small PDF and Word files, made here so that no binary is kept in the repository.
import { crc32, deflateRawSync } from "node:zlib";

/** One page for each text. */
export function pdfOf(...texts) {
  const pages = texts.flatMap((text, index) => {
    const page = `BT /F1 12 Tf 20 100 Td (${text}) Tj ET`;
    return [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 3000 200]/Contents ${5 + 2 * index} 0 R/Resources<</Font<</F1 3 0 R>>>>>>`,
      `<</Length ${page.length}>>\nstream\n${page}\nendstream`,
    ];
  });
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${texts.map((_, index) => `${4 + 2 * index} 0 R`).join(" ")}]/Count ${texts.length}>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ...pages,
  ];
  return `%PDF-1.4\n${objects.map((body, index) => `${index + 1} 0 obj\n${body}\nendobj\n`).join("")}trailer\n<</Root 1 0 R>>\n%%EOF`;
}

const NAMESPACES = `xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"`;

export const paragraph = (text, style) =>
  `<w:p>${style ? `<w:pPr><w:pStyle w:val="${style}"/></w:pPr>` : ""}<w:r><w:t>${text}</w:t></w:r></w:p>`;

/** As a French Word saves it: the style `Titre1` is named `heading 1`. */
export function docxOf(body, footnotes = "") {
  return zipOf({
    "word/document.xml": `<w:document ${NAMESPACES}><w:body>${body}</w:body></w:document>`,
    "word/footnotes.xml": `<w:footnotes ${NAMESPACES}><w:footnote>${footnotes}</w:footnote></w:footnotes>`,
    "word/styles.xml": `<w:styles ${NAMESPACES}><w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style></w:styles>`,
  });
}

function zipOf(files) {
  const short = (value) => Buffer.from(Uint16Array.of(value).buffer);
  const long = (value) => Buffer.from(Uint32Array.of(value).buffer);
  const [entries, directory] = [[], []];
  for (const [name, text] of Object.entries(files)) {
    const packed = deflateRawSync(text);
    const sizes = [crc32(text), packed.length, Buffer.byteLength(text)].map(long);
    const header = [...[20, 0, 8, 0, 33].map(short), ...sizes, short(name.length), short(0)];
    const offset = long(Buffer.concat(entries).length);
    directory.push(long(0x02014b50), short(20), ...header, Buffer.alloc(10), offset, Buffer.from(name));
    entries.push(long(0x04034b50), ...header, Buffer.from(name), packed);
  }
  const count = short(Object.keys(files).length);
  const lengths = [directory, entries].map((parts) => long(Buffer.concat(parts).length));
  return Buffer.concat([...entries, ...directory, long(0x06054b50), long(0), count, count, ...lengths, short(0)]);
}
