// Vitest rewrites the imports of what it loads. This one is Node's own.
module.exports = (url) => import(url);
