// A dropped folder is sent as one tar archive, which keeps its files' paths and takes no time to make.

const BLOCK = 512;
const encoder = new TextEncoder();
const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

function header(name, size, type) {
  const block = new Uint8Array(BLOCK);
  const put = (offset, text) => block.set(encoder.encode(text), offset);
  block.set(name.slice(0, 100));
  put(100, "0000644");
  put(124, size.toString(8).padStart(11, "0"));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar  ");
  put(148, `${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return block;
}

function member(path, file) {
  const name = encoder.encode(path);
  // GNU tar gives a long name an entry of its own.
  const longName = name.length > 100 ? [header(encoder.encode("@LongLink"), name.length, "L"), name, padding(name.length)] : [];
  return [...longName, header(name, file.size, "0"), file, padding(file.size)];
}

async function membersOf(entry, path) {
  if (entry.isFile) return member(path, await new Promise((resolve, reject) => entry.file(resolve, reject)));
  const reader = entry.createReader();
  const members = [];
  // A folder's entries come a hundred or so at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    members.push(await Promise.all(batch.map((inner) => membersOf(inner, path ? `${path}/${inner.name}` : inner.name))));
  }
  return members.flat(2);
}

/** The dropped files, with an archive in the place of each folder. Call it during the drop event. */
export async function droppedFiles(transfer) {
  const dropped = [...transfer.items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = new DataTransfer();
  for (const [entry, file] of dropped) {
    files.items.add(entry?.isDirectory ? new File([...(await membersOf(entry, "")), new Uint8Array(2 * BLOCK)], `${entry.name}.tar`) : file);
  }
  return files.files;
}
