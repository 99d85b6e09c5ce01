<annotation><filename>a.jpg</filename><size><width>20</width><height>10</height></size>
<object><name>can</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>5</ymax></bndbox></object>
<object><name>can</name><polygon><x1>1</x1><y1>1</y1><x2>9</x2><y2>2</y2><x3>4</x3><y3>8</y3></polygon></object></annotation>
