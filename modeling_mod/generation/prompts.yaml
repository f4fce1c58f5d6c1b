# The prompts of roberta-mod generate. A file given as --prompts replaces those that it names.
# Write a brace itself twice.

# {title}, {sentences}, {words}
generate: |-
  Write an article on the following title, ensuring that the article consists of approximately {sentences} sentences.
  Reply with the article alone.

  Title: {title}

# For an article without a title. {opening} is its first words. {opening}, {sentences}, {words}
generate_untitled: |-
  Another text starts with the words "{opening}". Write a text of your own on that subject, of approximately
  {sentences} sentences. Do not repeat those words. Reply with the text alone.

# {text}, {sentences}, {words}
paraphrase: |-
  Paraphrase the following article. Reply with the paraphrase alone.

  {text}

# Both legs of a round trip. On the way back, {text} is the translation. {text}, {source}, {target}
translate: |-
  Translate the following article from {source} into {target}. Reply with the translation alone.

  {text}
