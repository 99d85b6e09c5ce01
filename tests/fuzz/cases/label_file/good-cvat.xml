<annotations><meta><task><labels><label><name>can</name></label></labels></task></meta>
<image name="a.jpg" width="20" height="10"><box label="can" xtl="1" ytl="1" xbr="9" ybr="5" rotation="30" group_id="1"/>
<polygon label="can" points="1,1;9,2;4,8" group_id="1"/><ellipse label="can" cx="5" cy="5" rx="3" ry="2"/>
<mask label="can" rle="1, 4, 1" left="2" top="3" width="3" height="2" group_id="1"/><points label="can" points="1,1"/></image></annotations>
