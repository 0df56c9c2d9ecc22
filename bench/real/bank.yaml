# Model-written edits, for development. `rows` is a pattern on "INPUT => EXPECTED", and every train row matches one.
# `calls` has none, so that no method is developed on it.
intents:
  - rows: => balance_not_updated
    edits:
      - If the customer made a transfer to their own account and the balance does not show it, answer balance_not_updated_after_bank_transfer.
      - '"I transferred money but it is not in my account" is balance_not_updated_after_bank_transfer.'
      - Money missing from the customer's own account is a balance problem, and not a failed transfer.
  - rows: => beneficiary_not_allowed
    edits:
      - If a beneficiary or payee cannot be added or paid, or a transfer is not allowed or not possible, answer beneficiary_not_allowed.
      - '"Why can I not transfer to this account?" is beneficiary_not_allowed.'
  - rows: => cancel_transfer
    edits:
      - If the customer wants to cancel, stop or reverse a transaction, or sent it by mistake, answer cancel_transfer.
      - A wrong account number or a wrong amount means cancel_transfer.
  - rows: => declined_transfer
    edits:
      - Answer declined_transfer only if the message says declined, denied or rejected.
      - '"My transfer was declined" is declined_transfer.'
  - rows: => failed_transfer
    edits:
      - If a transfer failed, did not work or did not go through, answer failed_transfer.
      - Tell a transfer that failed from one that was refused.
  - rows: => pending_transfer
    edits:
      - If the message says pending, or that a transfer is still being processed, answer pending_transfer.
      - '"Why is my transfer still pending?" is pending_transfer.'
  - rows: => transfer_fee_charged
    edits:
      - If the message mentions a fee, a charge or an extra cost, answer transfer_fee_charged.
      - If less money arrived than was sent, answer transfer_fee_charged.
  - rows: => transfer_into_account
    edits:
      - If the customer asks how to add money or top up by bank transfer, answer transfer_into_account.
      - '"How do I move money into my account?" is transfer_into_account.'
  - rows: => transfer_not_received
    edits:
      - If a friend or another recipient has not got the money, answer transfer_not_received_by_recipient.
      - Think about who is waiting for the money before you choose.
  - rows: => transfer_timing
    edits:
      - If the customer asks how long a transfer takes, or about one from Europe, China or the US, answer transfer_timing.
      - '"How long does a transfer take?" is transfer_timing.'
bookings:
  - rows: => \{\}
    edits:
      - If the message gives no date, time, number of people or name, reply {}.
      - 'For "Do you serve fish?", reply {}.'
      - Never invent a value.
  - rows: '"people"'
    edits:
      - Copy the number of people with its noun, as in "4 people" or "two adults".
      - 'For "A table for 6 people please", reply {"people":"6 people"}.'
  - rows: '"time"'
    edits:
      - Copy the time exactly as it is written, and do not convert it.
      - 'For "Is 7:15 pm free?", reply {"time":"7:15 pm"}.'
  - rows: '"date"'
    edits:
      - Copy the date exactly as it is written, such as "tomorrow" or "in 3 days".
      - 'For "We want to come on June 4th", reply {"date":"June 4th"}.'
  - rows: _name"
    edits:
      - Split a person's name into first_name and last_name.
      - 'For "It is under Ada Byrne", reply {"first_name":"Ada","last_name":"Byrne"}.'
  - rows: => \{"
    edits:
      - Give only the keys that the message mentions, and leave the others out.
      - Every value must be words copied from the message.
