// Files to and from the user's machine.

export function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export function download(name, type, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe in front. */
function cell(value) {
  const text = String(value ?? "");
  const inert = /^([\t\r\n]|\s*[=+\-@＝＋－＠])/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

/** The byte-order mark is what makes Excel read UTF-8. */
export const csv = (rows) => `\ufeff${rows.map((row) => `${row.map(cell)}\r\n`).join("")}`;
