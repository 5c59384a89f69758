from pobi.coverage import page

print(page(), end="")
