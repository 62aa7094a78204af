import type { Field } from "../types.ts";

// Banks' words, as `simplify` leaves them: in lower case, without accents, spaces or punctuation.
const words = (list: string) => list.trim().split(/\s+/);

/** The headings that mean each field, the most exact first. */
export const HEADINGS: Record<Field, string[]> = {
  date: words(`
    bookingdate bookeddate bookdate posteddate postingdate postdate dateposted completeddate datecompleted
    buchungstag buchungsdatum boekingsdatum datecomptable datedecomptabilisation datacontabile bokforingsdag
    date datum fecha data dato transactiondate txndate trandate transdate posted dateoperation datedoperation
    fechaoperacion dataoperazione transactiedatum datetime dateutc buchung
    valuedate valutadatum wertstellung datedevaleur fechavalor`),
  amount: words(`
    amount transactionamount amt betrag umsatz bedrag transactiebedrag montant importe importo valor kwota
    belopp beløb beløp castka gross`),
  credit: words(`
    credit credits creditamount creditamt amountcredit deposit deposits depositamount depositamt paidin moneyin inflow
    received haben gutschrift abono abonos credito entrate accrediti`),
  debit: words(`
    debit debits debitamount debitamt amountdebit withdrawal withdrawals withdrawalamount withdrawalamt paidout
    moneyout outflow spent soll belastung lastschrift cargo cargos debito uscite addebiti`),
  direction: words(`
    direction creditdebit debitcredit creditdebitindicator debitcreditindicator crdr drcr cd dc afbij sollhaben sh
    inout sens sign`),
  currency: words("currency ccy currencycode wahrung waehrung devise monnaie monn munt moneda divisa waluta devizanem"),
  balance: words("balance runningbalance runningbal closingbalance accountbalance saldo saldonatrn solde kontostand"),
  status: words("status state transactionstatus"),
  type: words("type transactiontype buchungstext umsatzart mutatiesoort"),
  id: words("transactionid txnid fitid uniqueid ndetransaction transaktionsnr"),
  reference: words(`
    bankreference transactionreference reference referencenumber referenceno refno ref referenceid chqrefno
    endtoendid referenz referentie referencia`),
  text: words(`
    description description1 description2 description3 transactiondescription additionaldescription details
    transactiondetails narrative narration particulars memo remarks remark transactionremarks message
    text purpose remittanceinformation paymentreference reference verwendungszweck beschreibung mitteilung
    omschrijving omschrijving1 omschrijving2 omschrijving3 mededelingen mededeling betalingskenmerk libelle
    communication concepto descripcion descrizione causale descricao historico tekst kozlemeny`),
  payer: words(`
    payer payername sender sendername remitter counterparty counterpartyname partnername name payee
    auftraggeber auftraggeberempfanger beguenstigterzahlungspflichtiger namezahlungsbeteiligter zahlungspflichtiger
    naamtegenpartij naamomschrijving naam partnerneve`),
  payer_account: words(`
    payeraccount payeriban senderaccount counterpartyaccount counterpartyiban partneriban ibanzahlungsbeteiligter
    kontonummeriban tegenrekening tegenrekeningibanbban partnerszamlaszama`),
  account: words("ownaccount postedaccount auftragskonto ibanauftragskonto ibanbban"),
};

const MONEY_IN = words(
  "c cr crdt credit credits in inflow incoming income deposit bij h haben gutschrift credito abono eingang kredit uznanie alacak avere entrada ingreso",
);
const MONEY_OUT = words(`
  d dr db dbit debit debits debet out outflow outgoing expense withdrawal af s soll belastung lastschrift debito cargo
  ausgang obciazenie borc dare saida gasto`);
export const DIRECTIONS = new Map([
  ...MONEY_IN.map((it) => [it, 1] as const),
  ...MONEY_OUT.map((it) => [it, -1] as const),
]);

/** Words for a way of paying, which a bank that names directions in words would not use for either. */
export const NO_DIRECTION = new Set(
  words("bank transfer trf xfer sepa ach wire swift eft neft rtgs imps upi bacs fps"),
);

/** Words that make a way of paying money in. A "credit transfer" goes both ways. */
export const INWARD = new Set(words("in incoming inward inbound received"));

/** A heading that says that its column names a party or a place, or holds remarks, and so no direction. */
export const ABOUT_OTHER_THINGS =
  /(?:name|holder|customer|client|tenant|bank|branch|location|city|country|channel|notes?|comments?)$/;

/** How a bank's word for a kind of row starts, where that is usually money out. */
export const SPENDING =
  /^(?:atm|pos|card|fees?|charges?|purchase|withdrawal|(?:direct )?debit|sent|(?:transfer|payment|money|paid) (?:out|to|sent))\b/i;

export const BOOKED = new Set(
  words(`
    booked book posted completed complete cleared settled executed processed success successful succeeded paid ok
    done approved reconciled unreconciled gebucht abgeschlossen ausgefuhrt geboekt termine comptabilise udført utford`),
);
export const NOT_BOOKED = new Set(
  words(`
    pending pdng processing scheduled authorised authorized uncleared hold onhold declined denied rejected failed
    unsuccessful cancelled canceled reverted vorgemerkt umsatzvorgemerkt offen ausstehend enattente reserviert reserverat venter`),
);

/** A row that states a balance, though it may have a date and an amount as a transfer does. */
export const BALANCE_LABEL =
  /^(?:(?:sub|grand)?totals?|(?:opening|closing|beginning|ending|starting|previous|bf|cf)(?:ledger|available|book)?balance(?:asof\d+)?|(?:balance)?(?:brought|carried)forward|balance(?:bf|cf|forward)|bf|cf|(?:anfangs|end|schluss|begin|eind)saldo|(?:alter|neuer)kontostand|saldo(?:anterior|inicial|final|dodia|iniziale|finale)|solde(?:initial|final)|(?:ancien|nouveau)solde)$/;
/** How a row without a date starts, if it sums others up. */
export const TOTAL_LABEL =
  /^(?:(?:sub|grand)?total|sum$|summe(?!r)|summa|gesamt|totaal|balance|saldo|solde|kontostand|opening|closing)/;
export const REVERSAL =
  /\b(?:revers(?:al|ed)|returned|unpaid (?:item|cheque|check)|bounced|chargeback|storn(?:o|ierung)|r(?:ü|ue)ck(?:lastschrift|buchung))\b/i;
