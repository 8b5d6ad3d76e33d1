// Fetches a list with Crawlee, and saves each body in a file, or else the products that it holds.
//
//     node crawl.js --list FILE --parallel N (--out DIR | --records FILE)
import { createWriteStream, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';

import { CheerioCrawler, Configuration, HttpCrawler, log, RequestList } from '@crawlee/cheerio';

const text = { type: 'string' };
const { values: flags } = parseArgs({ options: { list: text, parallel: text, out: text, records: text } });
log.setLevel(log.LEVELS.ERROR);
Configuration.getGlobalConfig().set('persistStorage', false);

// It starts at full concurrency, since its autoscaling would take most of the run to get there.
const options = {
  requestList: await RequestList.open(null, readFileSync(flags.list, 'utf8').trim().split('\n')),
  minConcurrency: Number(flags.parallel),
  maxConcurrency: Number(flags.parallel),
  useSessionPool: false,
  persistCookiesPerSession: false,
};

function saveBody({ request, body }) {
  writeFileSync(join(flags.out, basename(request.url)), body);
}

function saveProducts(file, { request, $ }) {
  for (const card of $('.product')) {
    const data = {
      name: $('h2', card).text(),
      price: Number($('.price', card).text().replace(/[$,]/g, '')),
      link: new URL($('a', card).attr('href'), request.url).href,
    };
    file.write(JSON.stringify({ url: request.url, data }) + '\n');
  }
}

if (flags.records) {
  const file = createWriteStream(flags.records);
  await new CheerioCrawler({ ...options, requestHandler: (page) => saveProducts(file, page) }).run();
  file.end();
} else {
  await new HttpCrawler({ ...options, requestHandler: saveBody }).run();
}
