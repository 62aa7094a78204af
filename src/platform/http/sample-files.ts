/** The start of each download that is text, by the last segment of its path. A test holds each to its real header. */
export const SAMPLE_FILES: Record<string, string> = {
  "statement.csv": `dated,kind,reference,currency,amount,balance,mode
2027-01-04,payment,BLAZ 7712 0934,MVR,-200.00,286.00,live
`,
  "mrr.csv": `currency,from,to,opening,new,reactivation,expansion,contraction,churn,closing,customers,mode
MVR,2027-01-01,2027-01-04,0.00,500.00,0.00,0.00,0.00,0.00,500.00,1,live
`,
  "trials.csv": `currency,from,to,trials,converted,lost,undecided,conversion_percent,mode
MVR,2027-01-01,2027-01-04,5,3,1,1,75,live
`,
  "cash.csv": `currency,from,to,received,reversed,refunded,collected,mode
MVR,2027-01-01,2027-01-04,200.00,0.00,0.00,200.00,live
`,
  "tax.csv": `currency,from,to,category,tax_percent,invoiced_net,invoiced_tax,credited_net,credited_tax,net,tax,mode
MVR,2027-01-01,2027-01-04,sales,8,500.00,40.00,-50.00,-4.00,450.00,36.00,live
`,
  "aged-debt.csv": `on,name,currency,not_due,days_1_to_30,days_31_to_60,days_61_to_90,over_90_days,total,external_ref,customer_id,mode
2027-01-04,Coral Rentals,MVR,286.00,0.00,0.00,0.00,0.00,286.00,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,live
`,
  journal: `; The live books of every app, from the start to the end, dated in Indian/Maldives.
decimal-mark .

2027-01-04 * invoice  ; count: 1
    assets:receivable                 540.00 MVR
    income:sales                     -500.00 MVR
    liabilities:tax:8%                -40.00 MVR
`,
  "invoices.csv": `number,kind,status,issued_on,due_on,first_day,last_day,customer,tax_number,currency,net,tax,total,paid,credited,written_off,balance,external_ref,customer_id,app_id,id,voided,mode
1,subscription,open,2027-01-04,2027-01-11,2027-01-04,2027-02-03,Coral Rentals,,MVR,500.00,40.00,540.00,200.00,54.00,0.00,286.00,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,inv_01JGFJJZ3XQ4T8V2B6N9RDKW5M,0.00,live
`,
  "credit-notes.csv": `number,kind,issued_on,invoice,customer,tax_number,currency,net,tax,amount,reason,external_ref,customer_id,app_id,invoice_id,id,mode
CN-1,credit_note,2027-01-04,1,Coral Rentals,,MVR,50.00,4.00,54.00,An outage,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,inv_01JGFJJZ3XQ4T8V2B6N9RDKW5M,cn_01JGFJJZ3XQ4T8V2B6N9RDKW5M,live
`,
  "payments.csv": `customer,received_on,reference,currency,amount,reversed_at,reversal_reason,external_ref,customer_id,app_id,slip_id,id,reversed_on,allocated,refunded,credit,reversed,kind,mode
Coral Rentals,2027-01-04,BLAZ 7712 0934,MVR,200.00,,,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,,pay_01JGFJJZ3XQ4T8V2B6N9RDKW5M,,200.00,0.00,0.00,0.00,received,live
`,
  "refunds.csv": `customer,sent_on,reference,currency,amount,reversed,reversed_on,reason,reversal_reason,external_ref,customer_id,app_id,id,mode
Coral Rentals,2027-01-04,BLAZ 7712 1180,MVR,20.00,0.00,,Paid twice,,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,ref_01JGFJJZ3XQ4T8V2B6N9RDKW5M,live
`,
  "movements.csv": `dated,kind,customer,invoice_number,credit_note_number,bank_reference,currency,amount,owed,credit,bank,bad_debt,net,tax,external_ref,customer_id,app_id,invoice_id,credit_note_id,payment_id,refund_id,opening,mode
2027-01-04,allocation,Coral Rentals,1,,BLAZ 7712 0934,MVR,200.00,-200.00,-200.00,0.00,0.00,0.00,0.00,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,inv_01JGFJJZ3XQ4T8V2B6N9RDKW5M,,pay_01JGFJJZ3XQ4T8V2B6N9RDKW5M,,0.00,live
`,
  "tax-lines.csv": `dated,kind,number,invoice_number,customer,tax_number,currency,category,tax_percent,net,tax,external_ref,customer_id,app_id,mode
2027-01-04,credit_note,CN-1,1,Coral Rentals,,MVR,sales,8,-50.00,-4.00,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,live
`,
  "mrr-changes.csv": `dated,kind,customer,currency,amount,external_ref,customer_id,app_id,mode
2027-01-04,new,Coral Rentals,MVR,500.00,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,live
`,
  "customers.csv": `name,email,tax_number,status,plan,currency,balance,credit,mrr,external_ref,customer_id,app_id,mode
Coral Rentals,accounts@coral.example,,active,standard,MVR,286.00,0.00,500.00,acct_1042,cus_01JGFJJZ3XQ4T8V2B6N9RDKW5M,app_01JGFJJZ3XQ4T8V2B6N9RDKW5M,live
`,
};
