// The one stylesheet of both Workers. It is a string, so that no bundler needs a rule for it.

const TOKENS = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f6, #0e1312); --surface: light-dark(#fff, #161c1b); --sunken: light-dark(#f1f3f2, #1d2524);
  --line: light-dark(#e2e6e4, #283130); --edge: light-dark(#c3cac7, #414d4b);
  --ink: light-dark(#15201e, #e8eeec); --soft: light-dark(#5a6764, #9aa8a5);
  --accent: light-dark(#0b6b62, #52cdbd); --on-accent: light-dark(#fff, #06201d);
  --good: light-dark(#17703a, #6bd48f); --warn: light-dark(#8a5300, #f0b95a);
  --bad: light-dark(#b5271d, #ff8f85); --info: light-dark(#2757b8, #8fb4ff);
  --shadow: 0 1px 2px light-dark(#15201e0d, #0006); --lift: 0 12px 32px light-dark(#15201e26, #000a);
  --pad: 1.25rem; --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Noto Sans Mono", monospace;
}
.good { --tone: var(--good) } .warn { --tone: var(--warn) } .bad { --tone: var(--bad) }
.info { --tone: var(--info) } .plain { --tone: var(--soft) } .accent { --tone: var(--accent) }`;

const BASE = `
* { box-sizing: border-box; margin: 0 }
html { scroll-padding: 5rem 0; -webkit-text-size-adjust: 100% }
body {
  background: var(--page); color: var(--ink); overflow-wrap: break-word;
  font: .875rem/1.5 -apple-system, "Segoe UI", Roboto, "Noto Sans", "Noto Sans Thaana", "MV Boli", sans-serif;
}
h1 { font-size: 1.625rem; line-height: 1.25; letter-spacing: -.02em; overflow-wrap: anywhere }
h2 { font-size: .9375rem } h3 { font-size: .8125rem }
h1, h2, h3, strong { font-weight: 600 }
small { font-size: .8125rem; font-weight: 400; color: var(--soft) }
a { color: var(--accent); text-underline-offset: .2em }
code, pre { font: .8125rem/1.55 var(--mono); overflow-wrap: anywhere }
pre { white-space: pre-wrap; background: var(--sunken); border-radius: .5rem; padding: .75rem 1rem }
time, .money { white-space: nowrap; font-variant-numeric: tabular-nums }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
summary { cursor: pointer }
.icon { width: 1.125rem; height: 1.125rem; flex: none; fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linecap: round; stroke-linejoin: round }`;

const LAYOUT = `
.shell { display: grid; grid-template-columns: 15rem minmax(0, 1fr) }
.skip { position: fixed; z-index: 9; top: .5rem; left: .5rem } .skip:not(:focus) { translate: 0 -5rem }
.shell .side { position: sticky; top: 0; height: 100vh; display: flex; flex-direction: column; gap: 1.25rem; padding: 1.25rem .75rem .75rem; background: var(--surface); border-right: 1px solid var(--line) }
.brand { display: flex; align-items: center; gap: .4rem; padding: 0 .5rem; color: inherit; font-size: 1.0625rem; font-weight: 700; letter-spacing: -.02em; text-decoration: none }
.brand img { width: 1.75rem; height: 1.75rem; margin-right: .2rem } .brand small { font-size: inherit }
.seller { min-width: 0; line-height: 1.25 } .seller img { flex: none; width: auto; max-width: 5rem; object-fit: contain }
.seller bdi { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; overflow-wrap: anywhere } main > .back { justify-self: start; margin-bottom: -.5rem }
#sections { position: static; display: grid; gap: 2px; width: auto; padding: 4px; margin: -4px; border: 0; background: none; overflow-y: auto }
#sections small { padding: 1rem .625rem .25rem; font-size: .6875rem; font-weight: 600; letter-spacing: .06em; text-transform: uppercase }
#sections a { display: flex; align-items: center; gap: .625rem; padding: .45rem .625rem; border-radius: .5rem; color: var(--soft); font-weight: 500; text-decoration: none }
#sections a:hover { background: var(--sunken); color: var(--ink) }
#sections [aria-current] { background: color-mix(in srgb, var(--accent) 11%, transparent); color: var(--accent); font-weight: 600 }
.side .opener { display: none }
.account { display: flex; align-items: center; justify-content: space-between; gap: .5rem; margin-top: auto; padding: .75rem .25rem 0 .5rem; border-top: 1px solid var(--line) }
.account .named > * { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
main, .stack { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1.25rem; align-content: start }
main { width: 100%; max-width: 76rem; margin: 0 auto; padding: 2rem 2.5rem }
main > footer { color: var(--soft); font-size: .75rem } main:not(:has([datetime], .chart)) > footer { display: none }
.alone { padding-top: min(12vh, 6rem) } .alone .brand, .alone .title { justify-content: center }
.alone main { max-width: 27rem; padding: 1.5rem 1rem } .alone .heading { display: block; text-align: center }
.alone .form .button { flex: 1 } .aside { text-align: center; color: var(--soft) }
.heading { display: flex; flex-wrap: wrap; align-items: end; justify-content: space-between; gap: 1rem }
.heading > :first-child { flex: 1 1 18rem; min-width: 0 } .heading p { max-width: 44rem; margin-top: .3rem; color: var(--soft) }
.title, .actions { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem } .title h1 { margin-right: .25rem }
.back { display: inline-flex; align-items: center; margin: 0 0 .4rem -.3rem; color: var(--soft); text-decoration: none; overflow-wrap: anywhere } .back:hover { color: var(--ink) }
.columns, .halves, .stats { display: grid; gap: 1.25rem; align-items: start }
.columns { grid-template-columns: minmax(0, 1fr) 22rem } .halves { grid-template-columns: repeat(2, minmax(0, 1fr)) }
.stats { grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)) } .stats, .even { align-items: stretch } .even > :nth-child(odd):last-child { grid-column: 1 / -1 }`;

const COMPONENTS = `
.card { padding: var(--pad); background: var(--surface); border: 1px solid var(--line); border-radius: .75rem; box-shadow: var(--shadow) }
.card > header { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: .25rem 1rem; margin-bottom: 1rem }
.card > p:not(:last-child) { margin-bottom: 1rem; color: var(--soft) } .card > .actions:not(:first-child) { margin-top: 1rem }
.card > .notice:not(:last-child) { margin-bottom: 1rem } .narrow { max-width: 36rem }
.stat { display: grid; gap: .2rem; align-content: start } .stat > span { color: var(--soft); font-weight: 500 }
.stat strong { font-size: 1.5rem; letter-spacing: -.02em; line-height: 1.3 } .stat .money { display: block; white-space: normal }
.button { display: inline-flex; align-items: center; justify-content: center; gap: .4rem; min-height: 2.25rem; padding: 0 .875rem; border: 1px solid var(--edge); border-radius: .5rem; background: var(--surface); box-shadow: var(--shadow); color: var(--ink); font: inherit; font-weight: 500; white-space: nowrap; text-decoration: none; cursor: pointer }
.button:hover { background: var(--sunken) } .button.quiet { border-color: transparent; box-shadow: none; color: var(--soft) }
.primary { --fill: var(--accent) } .danger { --fill: var(--bad) }
.button:is(.primary, .danger) { background: var(--fill); border-color: var(--fill); color: var(--on-accent); font-weight: 600 }
.button:is(.primary, .danger):hover { background: color-mix(in srgb, var(--fill) 85%, var(--ink)) }
.menu { position: relative } .menu summary::-webkit-details-marker { display: none }
.menu summary::after, .fold summary::after { content: ""; width: .4rem; height: .4rem; margin: -.2rem 0 0 .2rem; border: solid var(--soft); border-width: 0 1.5px 1.5px 0; rotate: 45deg }
.menu div { position: absolute; z-index: 2; right: 0; display: grid; min-width: 14rem; max-height: 60vh; overflow: auto; margin-top: .3rem; padding: .3rem; background: var(--surface); border: 1px solid var(--line); border-radius: .625rem; box-shadow: var(--lift) }
.menu a { padding: .5rem .625rem; border-radius: .375rem; color: inherit; text-decoration: none } .menu a:hover { background: var(--sunken) }
.badge { display: inline-flex; align-items: center; gap: .35rem; padding: .1rem .55rem; border-radius: 1rem; background: color-mix(in srgb, var(--tone) 12%, transparent); color: var(--tone); font-size: .75rem; font-weight: 600; letter-spacing: 0; white-space: nowrap }
.badge::before { content: ""; width: .375rem; height: .375rem; border-radius: 50%; background: currentColor }
.notice { display: flex; flex-wrap: wrap; gap: .625rem .75rem; padding: .875rem 1rem; border: 1px solid color-mix(in srgb, var(--tone) 30%, transparent); border-radius: .75rem; background: color-mix(in srgb, var(--tone) 8%, var(--surface)) }
.notice > .icon { margin-top: .1rem; color: var(--tone) } .notice > div { flex: 1 1 12rem; min-width: 0 } .notice > .button { align-self: center }
.secret { display: block; margin-top: .5rem; padding: .625rem .75rem; border: 1px dashed var(--edge); border-radius: .5rem; background: var(--surface) }
.secret, .copy { user-select: all; -webkit-user-select: all }
.empty { display: grid; justify-items: center; gap: .3rem; padding: 2rem 1rem; text-align: center }
.empty > .icon { width: 2.75rem; height: 2.75rem; margin-bottom: .5rem; padding: .7rem; border-radius: 50%; background: var(--sunken); color: var(--soft) }
.empty p { max-width: 26rem; color: var(--soft) } .empty .button { margin-top: .75rem }
.named { min-width: 0; font-weight: 500; overflow-wrap: anywhere } .named > small { display: block }
.named > :is(a, bdi) { font-weight: 600 } .named > a { color: inherit; text-decoration-color: var(--edge) } .named > a:hover { color: var(--accent) }
.facts { display: grid; gap: .625rem } .facts > div { display: flex; justify-content: space-between; gap: 1.25rem }
.facts dt { flex: none; max-width: 60%; color: var(--soft) } .facts dd { min-width: 0; text-align: right; overflow-wrap: anywhere }
.tabs { display: flex; gap: 1.25rem; overflow-x: auto; box-shadow: inset 0 -1px var(--line) }
.tabs a { padding: .5rem 0; color: var(--soft); font-weight: 500; white-space: nowrap; text-decoration: none; outline-offset: -2px }
.tabs a:hover, .tabs [aria-current] { color: var(--ink) } .tabs [aria-current] { box-shadow: inset 0 -2px var(--accent) }
.filter .tabs { flex-wrap: wrap; gap: .25rem; box-shadow: none } .filter a { padding: .3rem .7rem; border-radius: 1rem }
.filter [aria-current], .filter [aria-current]:hover { background: var(--ink); box-shadow: none; color: var(--surface) }
.toolbar { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: .75rem } .toolbar search { flex: 0 1 28rem }
.search { display: flex; gap: .5rem; max-width: 32rem } .pager { display: flex; justify-content: end; gap: .5rem; margin-top: 2rem }
.chart { height: 11rem; padding: .5rem .75rem 1.5rem 2.25rem } .chart svg { width: 100%; height: 100%; overflow: visible; fill: var(--tone) }
.chart line { stroke: var(--tone); stroke-width: 2; stroke-linecap: round } .chart .axis line { stroke: var(--line); stroke-width: 1 }
.chart text { fill: var(--soft); font-size: .6875rem } .chart .slot { fill: var(--ink); opacity: 0 } .chart g:hover > .slot { opacity: .05 }
.chart .bar { fill: var(--tone) } .legend { display: flex; flex-wrap: wrap; justify-content: center; gap: .125rem 1rem; margin-top: .75rem; padding: 0; list-style: none; color: var(--soft); font-size: .75rem }
.legend li::before { content: ""; display: inline-block; width: .625rem; height: .625rem; margin-right: .35rem; border-radius: 2px; background: var(--tone) }
.mode { display: flex; flex-wrap: wrap; align-items: center; gap: .25rem .5rem; color: var(--soft) }
.controls { display: flex; flex-wrap: wrap; align-items: end; gap: .75rem } .controls label { display: grid; flex: 0 1 10rem; gap: .3rem; min-width: 0 }
.timeline { margin-top: 1.25rem; padding: 0; list-style: none } .timeline:first-child, header + .timeline { margin-top: 0 }
.timeline li { position: relative; display: grid; grid-template-columns: 2rem minmax(0, 1fr) auto; gap: 0 .75rem; padding-bottom: 1.125rem } .timeline li:last-child { padding-bottom: 0 }
.timeline li:not(:last-child)::before { content: ""; position: absolute; inset: 2rem auto 0 1rem; border-left: 1px solid var(--line) }
.timeline li > .icon { width: 2rem; height: 2rem; padding: .45rem; border-radius: 50%; background: color-mix(in srgb, var(--tone) 12%, transparent); color: var(--tone) }
.timeline li > time { color: var(--soft); font-size: .75rem; line-height: 1.75 } .told { padding-top: .3rem }
.steps { display: grid; grid-auto-flow: column; grid-auto-columns: 1fr; gap: .375rem; margin: .625rem 0; padding: 0; list-style: none }
.steps li { padding-top: .375rem; border-top: 4px solid var(--tone, var(--line)); font-size: .8125rem; color: var(--tone, var(--soft)); font-weight: 500 }
.unread { min-width: 1.125rem; margin-left: auto; padding: 0 .3rem; border-radius: 1rem; background: var(--bad); color: var(--on-accent); font-size: .6875rem; line-height: 1.125rem; text-align: center }
.who { display: flex; flex-wrap: wrap; align-items: baseline; gap: .25rem .4rem; color: var(--soft); overflow-wrap: anywhere } .lines-of-text { overflow-wrap: anywhere }
.due { display: block; margin-bottom: 1rem; font-size: 2rem; letter-spacing: -.03em; line-height: 1.2 }
.card:has(> .proof) { position: sticky; top: 1rem }
.proof { display: block; width: 100%; max-height: 44rem; border: 0; border-radius: .5rem; background: var(--sunken); object-fit: contain } iframe.proof { height: 36rem }`;

const TABLES = `
.table { margin: 0 calc(-1 * var(--pad)) calc(-1 * var(--pad)); overflow-x: auto; border-top: 1px solid var(--line) }
.table:first-child { margin-top: calc(-1 * var(--pad)); border-top: 0 } .facts + .table { margin-top: 1rem }
td :is(bdi, a:not(.button)), .notice, .menu a, .empty, .heading p, label { overflow-wrap: anywhere }
table { width: 100%; border-collapse: collapse }
th, td { padding: .7rem .75rem; text-align: left } tr > :first-child { padding-left: var(--pad) } tr > :last-child { padding-right: var(--pad) }
th { color: var(--soft); font-size: .75rem; font-weight: 600; white-space: nowrap } tbody tr { border-top: 1px solid var(--line) }
.figure, .row-actions { text-align: right; font-variant-numeric: tabular-nums } .row-actions { white-space: nowrap }
.row-actions > * { display: inline-flex; margin-left: .375rem } .row-actions .button { min-height: 1.875rem; padding: 0 .625rem; font-size: .8125rem }`;

const FORMS = `
.effect { display: grid; gap: .75rem; padding: 1rem; border: 1px solid var(--line); border-radius: .5rem } .effect .lines { border-top-width: 1px }
.form { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem } .field { display: grid; grid-template-columns: minmax(0, 1fr); gap: .3rem } label { font-weight: 500 }
input, select, textarea { width: 100%; min-width: 0; min-height: 2.375rem; padding: .4rem .7rem; border: 1px solid var(--edge); border-radius: .5rem; background: var(--surface); color: inherit; font: inherit }
:is(input, select, textarea):focus-visible { outline-offset: -1px } textarea { min-height: 5rem; resize: vertical }
[type=file] { padding: .75rem; border-style: dashed; background: var(--sunken) }
::file-selector-button { margin-right: .75rem; padding: .4rem .75rem; border: 1px solid var(--edge); border-radius: .5rem; background: var(--surface); color: inherit; font: inherit }
.control { display: flex } .control span { display: grid; place-items: center; flex: none; padding: 0 .7rem; border: 1px solid var(--edge); border-right: 0; border-radius: .5rem 0 0 .5rem; background: var(--sunken); color: var(--soft) }
.control span + input { border-radius: 0 .5rem .5rem 0 }
.tick { grid-template-columns: auto 1fr; gap: 0 .625rem } .tick .control { grid-area: 1 / 1 } .tick small { grid-column: 2 }
.tick input { width: 1.125rem; min-height: 1.375rem; accent-color: var(--accent); outline-offset: 2px }
[aria-invalid] { border-color: var(--bad) } .fault { color: var(--bad) }
#answer { outline: 0 } span.line, a.line { display: block } .effect > p { font-weight: 500 }`;

/** A card's rows that open to show more. */
const FOLDS = `
.fold { margin: 0 calc(-1 * var(--pad)); border-top: 1px solid var(--line) } .fold:last-child { margin-bottom: calc(-1 * var(--pad)) }
.fold summary { position: relative; display: flex; flex-wrap: wrap; align-items: baseline; gap: .125rem .75rem; padding: .65rem 2.75rem .65rem var(--pad); outline-offset: -2px } .fold summary:hover { background: var(--sunken) }
.fold summary::after { position: absolute; top: 1.2rem; right: var(--pad); rotate: -45deg } .fold[open] summary::after { rotate: 45deg }
.fold summary > :last-child { width: 100%; color: var(--soft) } .fold > div { display: grid; gap: .625rem; padding: .25rem var(--pad) var(--pad) }`;

const DOCUMENTS = `
.sheet { display: grid; gap: 1.75rem; max-width: 50rem; padding: clamp(1.25rem, 4vw, 3rem) } .sheet > header { margin: 0 } .sheet h2 { font-size: 1.5rem; letter-spacing: -.02em }
.parties, .lines dt, .card h2 { overflow-wrap: anywhere }
.parties { display: grid; grid-template-columns: repeat(auto-fit, minmax(12rem, 1fr)); gap: 1.25rem } .parties > div { display: grid; align-content: start; justify-items: start }
.sheet .facts { display: flex; flex-wrap: wrap; gap: .75rem 2.5rem } .sheet .facts > div { display: block } .sheet .facts dt { max-width: none } .sheet .facts dd { text-align: left; font-weight: 500 }
.lines { border-top: 2px solid var(--ink) } .lines > div { display: flex; justify-content: space-between; gap: 1.5rem; padding: .75rem 0; border-bottom: 1px solid var(--line) }
.totals { width: min(100%, 20rem); margin: -1rem 0 0 auto; border: 0 } .totals > div { padding: .35rem 0; border: 0 } .totals .sum { border-top: 1px solid var(--line); font-weight: 700 }`;

const NARROW = `
@media screen and (max-width: 70rem) { .columns, .halves { grid-template-columns: minmax(0, 1fr) } .columns > .leads { order: -1 } .card:has(> .proof) { position: static } }
@media screen and (max-width: 52rem) {
  :root { --pad: 1rem }
  .shell { display: block } main { gap: 1rem; padding: 1.25rem 1rem 5.5rem } .stack, .columns, .halves { gap: 1rem } .stats { gap: .75rem }
  h1 { font-size: 1.375rem } .stat strong { font-size: 1.1875rem } .stat > span { font-size: .8125rem }
  .shell .side { z-index: 3; height: 3.75rem; flex-direction: row; align-items: center; gap: .5rem; padding: 0 1rem 0 .5rem; border-right: 0; border-bottom: 1px solid var(--line) }
  .shell .brand { margin-right: auto } .side .opener { display: inline-flex } .account { margin: 0; padding: 0; border: 0 }
  .account .named, .side:has(.opener) .brand small, #sections[popover]:not(:popover-open) { display: none }
  #sections { position: fixed; margin: 0; background: var(--surface) }
  #sections[popover] { inset: 3.75rem 0 auto; max-height: calc(100dvh - 3.75rem); padding: .75rem; box-shadow: var(--lift) } #sections[popover] a { padding: .7rem }
  #sections:not([popover]) { inset: auto 0 0; grid-auto-flow: column; grid-auto-columns: 1fr; padding: .375rem; border-top: 1px solid var(--line) }
  #sections:not([popover]) a { flex-direction: column; gap: .125rem; font-size: .75rem }
  #sections a { position: relative } .unread { position: absolute; top: 0; left: calc(50% + .3rem) }
  .button, input, select { min-height: 2.75rem } .side .button, .row-actions .button { min-height: 2.25rem } input, select, textarea { font-size: 1rem }
  .heading .actions { position: relative; width: 100% } .menu { position: static } .menu div { left: 0 } .tabs { gap: 1rem }
  thead { position: absolute; clip-path: inset(50%); height: 1px; width: 1px; overflow: hidden }
  table, tbody, tbody tr { display: block } tbody tr { padding: .75rem var(--pad) } tbody tr:first-child { border: 0 }
  tbody tr > td:nth-child(n) { display: flex; align-items: baseline; justify-content: end; gap: .25rem .5rem; padding: .125rem 0; text-align: right }
  td::before { content: attr(data-label); flex: none; margin-right: auto; color: var(--soft); font-size: .8125rem }
  tbody tr > td:first-child { display: block; padding-bottom: .3rem; text-align: left } td:first-child::before, tbody tr > td:empty:nth-child(n) { display: none }
  .row-actions > * { margin: .375rem 0 0 } .notice > .button { margin-left: 1.875rem }
  .timeline li { grid-template-columns: 2rem minmax(0, 1fr) } .timeline li > time { grid-column: 2 }
}`;

const PRINT = `
@media print {
  :root { color-scheme: light } body { background: none } .shell { display: block } main { padding: 0 }
  .side, .skip, .actions, main:has(.sheet) > :not(.sheet) { display: none !important }
  .sheet { max-width: none; border: 0; box-shadow: none }
}`;

export const STYLES = [TOKENS, BASE, LAYOUT, COMPONENTS, TABLES, FORMS, FOLDS, DOCUMENTS, NARROW, PRINT].join("");
