// A rule in the wrangler files makes this file data: it is served to browsers, and never run in a Worker.
declare module "*/browser/standalone.js" {
  const bytes: ArrayBuffer;
  export default bytes;
}
