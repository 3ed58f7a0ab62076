// chdb_server.cjs PACKAGE PORT: as much of ClickHouse's HTTP interface as pmrec uses, in front of
// the ClickHouse that the package chdb embeds. Statements reach it unchanged, but for where their
// data comes from. It keeps its files in the current folder.
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");

const session = new (require(process.argv[2]).Session)(path.resolve("data"));
const upload = path.resolve("upload");

function fileOfForm(body) {
  return body.subarray(body.indexOf("\r\n\r\n") + 4, body.lastIndexOf("\r\n--"));
}

async function run(parameters, body) {
  let sql = parameters.get("query") ?? body.toString();
  if (parameters.has("ids_structure")) {
    fs.writeFileSync(upload, fileOfForm(body));
    session.query("DROP TEMPORARY TABLE IF EXISTS ids");
    session.query(`CREATE TEMPORARY TABLE ids (${parameters.get("ids_structure")})`);
    session.query(`INSERT INTO ids FROM INFILE '${upload}' FORMAT ${parameters.get("ids_format")}`);
  } else if (sql.startsWith("INSERT")) {
    fs.writeFileSync(upload, body);
    sql = sql.replace(/ FORMAT \w+$/, (format) => ` FROM INFILE '${upload}'${format}`);
  }
  return (await session.queryAsync(sql, { format: "TabSeparated" })).bytes();
}

let previous = Promise.resolve();
http
  .createServer(async (request, response) => {
    const parts = [];
    for await (const part of request) parts.push(part);
    const parameters = new URL(request.url, "http://localhost").searchParams;
    previous = previous
      .then(() => run(parameters, Buffer.concat(parts)))
      .then(
        (reply) => response.end(reply),
        (error) => response.writeHead(500).end(error.message.slice(error.message.indexOf("Code: "))),
      );
  })
  .listen(Number(process.argv[3]), "127.0.0.1");
