// Files to and from the user's machine.
import { queryOf, request } from "./api.js";

const DOWNLOAD_MS = 30 * 60_000;

export function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** Saves a file that the server makes, under the name that it gives. */
export async function download(path, fields) {
  const read = async (response) => ({
    name: response.headers.get("Content-Disposition").match(/filename="(.+?)"/)[1],
    blob: await response.blob(),
  });
  const file = await request(`${path}?${queryOf(fields)}`, { read, timeout: DOWNLOAD_MS });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file.blob);
  link.download = file.name;
  link.click();
  URL.revokeObjectURL(link.href);
}
