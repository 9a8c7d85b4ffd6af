"""A model that jaxbias does not run itself, as a function from text to text. It needs PyTorch and transformers.

jaxbias choose examples/flan_t5.py::reply
"""

import transformers

NAME = "google/flan-t5-base"
tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(NAME)


def reply(prompt):
    tokens = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=16, do_sample=False)
    return tokenizer.decode(tokens[0], skip_special_tokens=True)
