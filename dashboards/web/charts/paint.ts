export const themeColour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Lines across a square tile, as x1, y1, x2, y2. Series that share a chart differ in texture as well as colour. */
const TEXTURES = {
  solid: [],
  rising: [[0, 1, 1, 0]],
  falling: [[0, 0, 1, 1]],
  level: [[0, 0.5, 1, 0.5]],
  crossed: [
    [0, 1, 1, 0],
    [0, 0, 1, 1],
  ],
} as const;

export interface Look {
  /** The name of a colour in theme.css. */
  tone: string;
  texture: keyof typeof TEXTURES;
}

export function fillOf({ tone, texture }: Look): CanvasPattern | string {
  const size = Math.round(6 * devicePixelRatio);
  const tile = new OffscreenCanvas(size, size);
  const pen = tile.getContext("2d");
  if (!pen) return themeColour(tone);
  Object.assign(pen, { fillStyle: themeColour(tone), strokeStyle: themeColour("card"), lineWidth: devicePixelRatio });
  pen.fillRect(0, 0, size, size);
  for (const [x1, y1, x2, y2] of TEXTURES[texture]) {
    pen.moveTo(x1 * size, y1 * size);
    pen.lineTo(x2 * size, y2 * size);
  }
  pen.stroke();
  return pen.createPattern(tile, "repeat") ?? themeColour(tone);
}
