// Reads an image's type and size from its first bytes, and whether it is whole from its last, without decoding it.

export interface ImageHeader {
  mimeType: string;
  width: number;
  height: number;
}

/** Base64 characters to decode. A JPEG's size can come after a thumbnail and a colour profile. */
const [HEAD_LENGTH, JPEG_HEAD_LENGTH, TAIL_LENGTH] = [64, 1 << 18, 4096];

function jpegSize(bytes: Buffer): [width: number, height: number] {
  for (let at = 2; at + 9 <= bytes.length && bytes[at] === 0xff; at += 2 + bytes.readUInt16BE(at + 2)) {
    const marker = bytes.readUInt8(at + 1);
    const startsFrame = marker >= 0xc0 && marker <= 0xcf && ![0xc4, 0xc8, 0xcc].includes(marker);
    if (startsFrame) return [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
  }
  return [0, 0];
}

function webpSize(bytes: Buffer): [width: number, height: number] {
  const format = bytes.toString("latin1", 12, 16);
  if (format === "VP8X") return [bytes.readUIntLE(24, 3) + 1, bytes.readUIntLE(27, 3) + 1];
  if (format !== "VP8L") return [bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff];
  const bits = bytes.readUInt32LE(21);
  return [(bits & 0x3fff) + 1, ((bits >> 14) & 0x3fff) + 1];
}

/** Undefined unless this is a whole PNG, or a JPEG, GIF or WebP. A size that could not be found is 0. */
export function readImageHeader(base64: string): ImageHeader | undefined {
  const decode = (from: number, to?: number): Buffer => Buffer.from(base64.slice(from, to), "base64");
  const head = decode(0, HEAD_LENGTH);
  if (head.length < 30) return undefined;
  const start = head.toString("latin1", 0, 12);
  const header = (format: string, [width, height]: [number, number]) => ({
    mimeType: `image/${format}`,
    width,
    height,
  });

  if (start.startsWith("\x89PNG")) {
    const tail = decode(Math.max(0, base64.length - (base64.length % 4) - TAIL_LENGTH));
    return tail.includes("IEND") ? header("png", [head.readUInt32BE(16), head.readUInt32BE(20)]) : undefined;
  }
  if (start.startsWith("\xff\xd8\xff")) return header("jpeg", jpegSize(decode(0, JPEG_HEAD_LENGTH)));
  if (start.startsWith("GIF8")) return header("gif", [head.readUInt16LE(6), head.readUInt16LE(8)]);
  return start.startsWith("RIFF") && start.endsWith("WEBP") ? header("webp", webpSize(head)) : undefined;
}
